// An HTTP/2 client. For each line of paths it asks for all at once, on its one connection, and prints what it saw.
'use strict';
const http2 = require('http2');
const session = http2.connect(process.argv[2], {rejectUnauthorized: false});

function ask(path) {
	const trace = require('crypto').randomBytes(16).toString('hex');
	const began = process.hrtime.bigint();
	const stream = session.request({':path': path, traceparent: `00-${trace}-00f067aa0ba902b7-01`});
	let status = null;

	stream.on('response', headers => {
		status = String(headers[':status']);
		if (path === '/pause')
			stream.close(http2.constants.NGHTTP2_CANCEL);
	});
	return new Promise(resolve => stream.resume().on('close', () =>
		resolve([trace, `GET ${path}`, status, Number(process.hrtime.bigint() - began)])));
}

require('readline').createInterface({input: process.stdin}).on('line', line =>
	Promise.all(line.split(' ').map(ask)).then(seen => console.log(JSON.stringify(seen))));
