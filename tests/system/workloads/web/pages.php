<?php
// Serves the pages of test_protocols.py.
$path = strtok($_SERVER['REQUEST_URI'], '?');
if ($path == '/fail')
	http_response_code(500);
if ($path == '/large')
	echo str_repeat('x', 300000);
if ($path == '/nap' || $path == '/large')
	usleep(50000);
echo 'done';
