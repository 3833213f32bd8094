// Uses CPU in generated code that native code called, and in native code that it calls.
function price(flight) {
  let total = 0;
  for (let i = 0; i < 20000; i++) total += (i * flight) % 7;
  return JSON.stringify({ total }).length;
}

setImmediate(function quote() {
  for (let flight = 0; flight < 6000; flight++) price(flight);
});
