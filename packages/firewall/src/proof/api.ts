export { exportBundle } from "./bundle.js";
