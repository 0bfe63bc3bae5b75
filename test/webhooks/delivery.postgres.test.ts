import { testDelivery } from "./delivery.js";
import { testEvents } from "./events.js";

testDelivery();
testEvents();
