"""Real work in each language. A job prints an empty line when it begins, and runs for `seconds`.

Those of the interpreters run under `depth` more frames, of different functions, as a framework would put there.
"""

from pathlib import Path

import measure  # noqa: F401

from harness import WORKLOADS, run

PYTHON = """
import difflib, pprint, sys, textwrap, time
depth, seconds = map(int, sys.argv[1:])
words = [str(number ** 3) for number in range(1500)]
def layer_0():
    print(flush=True)
    while time.process_time() < seconds:
        textwrap.wrap(pprint.pformat({word: [len(word), word[::-1]] for word in words}))
        difflib.get_close_matches("123456", words)
for number in range(depth):
    exec(compile(f"def layer_{number + 1}(): layer_{number}()", f"/srv/shop/layers/{number // 2}.py", "exec"))
eval(f"layer_{depth}()")
"""
PHP = """
[, $depth, $seconds] = $argv;
function nearest($words) { usort($words, fn($a, $b) => levenshtein($a, "123456") <=> levenshtein($b, "123456")); }
function layer_0($end) {
    echo "\\n";
    while (time() < $end) nearest(json_decode(json_encode(array_map(fn($n) => strrev($n ** 3), range(1, 1500)))));
}
for ($n = 0; $n < $depth; $n++) eval("function layer_" . ($n + 1) . "(\\$end) { layer_$n(\\$end); }");
"layer_$depth"(time() + $seconds);
"""
RUBY = """
require 'pp'
depth, seconds = ARGV.map(&:to_i)
def layer_0(ending)
  STDOUT.syswrite "\\n"
  (1..1500).to_h { |n| [(n**3).to_s, [n, n.to_s.reverse]] }.pretty_inspect while Time.now < ending
end
depth.times { |n| eval "def layer_#{n + 1}(ending) = layer_#{n}(ending)", binding, "/srv/shop/layers/#{n / 2}.rb" }
send "layer_#{depth}", Time.now + seconds
"""
JAVA = """
public class Job {
    public static void main(String[] arguments) {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1000000000L;
        System.out.println();
        while (System.nanoTime() < end) {
            javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", "classes", arguments[1]);
        }
    }
}
"""
NODE = """
const path = '/usr/share/nodejs/acorn/dist/acorn.js', source = require('fs').readFileSync(path, 'utf8');
const acorn = require(path), end = Date.now() + 1000 * process.argv[2];
console.log();
while (Date.now() < end) acorn.parse(source, {ecmaVersion: 2020});
"""


def python(seconds, depth=0):
    return "/usr/bin/python3", "-c", PYTHON, depth, seconds


def php(seconds, depth=0):
    return "/usr/bin/php", "-n", "-r", PHP, depth, seconds


def ruby(seconds, depth=0):
    return "/usr/bin/ruby", "-e", RUBY, depth, seconds


def java(seconds, *flags):
    """javac, compiling one file over and over."""
    if not Path("Job.class").exists():
        Path("Job.java").write_text(JAVA)
        run("/usr/bin/javac", "Job.java")
    return "/usr/bin/java", *flags, "-cp", ".", "Job", seconds, WORKLOADS / "Desk.java"


def node(seconds, *flags):
    """The parser acorn, from Debian's node-acorn, parsing itself."""
    Path("job.js").write_text(NODE)
    return "/usr/bin/node", *flags, "job.js", seconds
