// Serves the pages of test_protocols.py, and some whose replies are timed oddly.
// Arguments: a port, a port for TLS, a certificate and its key.
'use strict';
const fs = require('fs');
const [port, tlsPort, certificate, key] = process.argv.slice(2);

function serve(request, reply) {
	switch (request.url.split('?')[0]) {
	case '/nap':
		setTimeout(() => reply.end('done'), 51); // a timer may be a millisecond early
		break;
	case '/fail':
		reply.statusCode = 500;
		reply.end('done');
		break;
	case '/large':
		for (let i = 0; i < 100; i++)
			reply.write('x'.repeat(3000));
		setTimeout(() => reply.end('done'), 51);
		break;
	case '/pause':
		reply.write('begun');
		setTimeout(() => reply.end('done'), 2501);
		break;
	case '/early':
		reply.write('begun');
		request.resume().on('end', () => reply.end('done'));
		break;
	case '/last': {
		const socket = request.socket;
		reply.end('done');
		setTimeout(() => socket.end(), 600);
		break;
	}
	default:
		reply.end('done');
	}
}

function upgrade(request, socket) {
	socket.write('HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n');
	socket.on('data', () => setTimeout(() => socket.write(Buffer.from('\x81\x04push', 'latin1')), 600));
}

const secure = require('https').createServer({cert: fs.readFileSync(certificate), key: fs.readFileSync(key)}, serve);
secure.listen(tlsPort, '127.0.0.1', () =>
	require('http').createServer(serve).on('upgrade', upgrade).listen(port, '127.0.0.1'));
