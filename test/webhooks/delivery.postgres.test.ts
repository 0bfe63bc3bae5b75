import { testDelivery } from "./delivery.js";

testDelivery();
