// Preload this (node --import) to keep the suite's servers on loopback. They read their port
// straight after listen(0), so the host cannot be passed there: that would make the call asynchronous.
import net from "node:net";

const bind = net.Server.prototype._listen2;
net.Server.prototype._listen2 = function (address, port, family, ...rest) {
  return address ? bind.call(this, address, port, family, ...rest) : bind.call(this, "127.0.0.1", port, 4, ...rest);
};
