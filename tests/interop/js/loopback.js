// Preloaded into servers that call `listen(port, callback)`, which would bind every interface.
import { Server } from "node:net";

const listen = Server.prototype.listen;

Server.prototype.listen = function (port, callback) {
  this.once("listening", () => console.log(`listening at http://127.0.0.1:${this.address().port}`));
  return listen.call(this, Number(port), "127.0.0.1", callback);
};
