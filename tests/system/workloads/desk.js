// Does the work that each line of its input names, and answers with a line. Its loops are measured in CPU time.
const fs = require('fs'), vm = require('vm'), {Worker, isMainThread, parentPort} = require('worker_threads');
let sink = 0, tracing = false, trace = '';

function cpuMillis() {
  return Number(fs.readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[0]) / 1e6;
}

// What V8 itself says of this file's frames, outermost first.
function remember() {
  Error.prepareStackTrace = (_, frames) => frames.filter(frame => frame.getFileName() === __filename);
  const frames = new Error().stack.slice(1).reverse();
  trace = frames.map(frame => `${frame.getFunctionName()}:${frame.getLineNumber()}`).join(' ');
}

function checkSeat() {
  return tracing ? remember() : fs.existsSync('/');
}

function réserver() {
  sink++;
  return checkSeat();
}

// Makes its system call from interpreted code at first, then from baseline code, and in the end from optimised code.
function bookMany(count) {
  for (let i = 0; i <= count; i++) {
    tracing = i === 0;
    réserver();
  }
}

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

// Spends its time in prologues, epilogues, builtins, a regular expression, and native code with no frame pointers.
function quote() {
  const text = 'seat 12 '.repeat(100), crypto = require('crypto');
  for (const end = cpuMillis() + 500; cpuMillis() < end;) {
    for (let i = 0; i < 50; i++) {
      sink += fibonacci(15) + /(\w+ )+!/y.test(text) + [3, 1, 2].sort().length;
      crypto.createHash('sha256').update(text).digest();
    }
  }
}

function collect() {
  const kept = [];
  for (const end = cpuMillis() + 200; cpuMillis() < end;)
    for (let i = 0; i < 50000; i++) kept[(sink++ * 7) % 400000] = {seat: [i]};
}

// Each copy is freed by a collection, which leaves its addresses to the next.
function runCopy(name) {
  const copy = vm.runInThisContext(`(function ${name}(n) { for (let i = 1; i < 9000; i++) n += n % i; return n; })
    // ${sink++}`);
  for (const end = cpuMillis() + 25; cpuMillis() < end;) for (let i = 0; i < 20; i++) copy(i);
}

function turnB() {
  runCopy('TurnB');
}

function turnC() {
  runCopy('TurnC');
}

function takeTurns() {
  require('v8').setFlagsFromString('--expose-gc');
  const gc = vm.runInNewContext('gc');
  for (let i = 0; i < 8; i++) {
    turnB();
    gc();
    turnC();
    gc();
  }
  // The others may be gone before a profiler can look at them.
  turnB();
  turnC();
}

function inWorker() {
  for (const end = cpuMillis() + 100; cpuMillis() < end;) sink += fibonacci(20);
}

function serve(line) {
  if (line === 'worker') return new Worker(__filename).on('message', () => console.log('done'));
  ({book: bookMany, quote, collect, turns: takeTurns})[line](20000);
  console.log(trace);
}

if (isMainThread) {
  require('readline').createInterface({input: process.stdin}).on('line', serve);
  console.log('ready');
} else {
  inWorker();
  parentPort.on('message', () => {}).postMessage('');
}
