<?php
// Works between two lines of input, or for one request, as scripted.py does.

function cpu_seconds() {
    $used = getrusage();
    return $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec'] + ($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e6;
}

function spin($seconds) {
    for ($end = cpu_seconds() + $seconds; cpu_seconds() < $end;)
        for ($i = 0; $i < 20000; $i++); // line: loop
}

function price_rules() {
    spin(0.1); // line: price
}

function compare($item) {
    spin(0.1);
}

function sort_stock() {
    return array_map('compare', [1]);
}

function ask() {
    getmypid(); // line: first
    for ($i = 0; $i < 2; $i++)
        getmypid(); // line: second
}

function produce() {
    yield 1;
    getmypid(); // line: generator
}

class Shop {
    static function open() {
        getmypid();
    }
}

function descend($depth) {
    return $depth ? descend($depth - 1) : getmypid();
}

function tidy() {
    for ($end = cpu_seconds() + 0.1; cpu_seconds() < $end; gc_collect_cycles()) {
        for ($i = 0; $i < 5000; $i++) {
            $item = new stdClass;
            $item->self = $item;
        }
    }
}

function reuse() {
    for ($number = 100; $number < 400; $number++)
        eval("function made_$number() { for (\$i = 0; \$i <= $number % 3; \$i++) getmypid(); } made_$number();");
}

function work() {
    price_rules(); // line: work
    sort_stock();
    ask();
    iterator_to_array(produce());
    Shop::open();
    descend(500);
    tidy();
    reuse();
}

if (PHP_SAPI == 'cli') {
    echo "ready\n";
    fgets(STDIN);
    work();
    echo "done\n";
    fgets(STDIN);
} else {
    work();
    echo opcache_is_script_cached(__FILE__) ? "cached" : "not in the cache";
}
