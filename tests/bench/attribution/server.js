// Serves on the port in its argument. Each endpoint uses CPU in a function of its own; the pool's is OpenSSL's.
"use strict";
const crypto = require("crypto");
const http = require("http");

const ROUNDS = 2000000;
let total = 1;

function burnDirectly() {
  for (let i = 0; i < ROUNDS; i++) total = (total * 31 + i) | 0;
}

function burnAfterSleep() {
  for (let i = 0; i < ROUNDS; i++) total = (total * 33 + i) | 0;
}

http.createServer((request, reply) => {
  const answer = () => reply.end("ok");

  if (request.url === "/after") return setTimeout(() => answer(burnAfterSleep()), 3);
  if (request.url === "/pool") return crypto.pbkdf2("secret", "salt", 4000, 32, "sha256", answer);
  if (request.url === "/direct") burnDirectly();
  return answer();
}).listen(Number(process.argv[2]), "127.0.0.1");
