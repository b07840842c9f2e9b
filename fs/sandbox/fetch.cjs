// beneath: leads fetch() to the sandbox's proxy in a Node.js that predates NODE_USE_ENV_PROXY.
// Nothing is loaded until fetch() is first called.
'use strict';

const DISPATCHER = Symbol.for('undici.globalDispatcher.1');
const LOCAL = /^(localhost|.*\.localhost|127\.[\d.]+|::1)$/;
const proxy = process.env.https_proxy;
const plainFetch = globalThis.fetch;
let installed = false;

function tunnel(host, port) {
  const path = `${host.includes(':') ? `[${host}]` : host}:${port}`;
  return new Promise((resolve, reject) => {
    require('http').request(proxy, { method: 'CONNECT', path, agent: false })
      .on('error', reject)
      .on('connect', (response, socket) => {
        if (response.statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new Error(response.statusMessage));
      })
      .end();
  });
}

async function open({ hostname: host, port, protocol, servername }) {
  const secure = protocol === 'https:';
  port = Number(port) || (secure ? 443 : 80);
  const socket = LOCAL.test(host) ? require('net').connect(port, host) : await tunnel(host, port);
  if (socket.connecting) await require('events').once(socket, 'connect');
  if (!secure) return socket;
  servername = servername || (require('net').isIP(host) ? undefined : host);
  const wrapped = require('tls').connect({ socket, host, servername, ALPNProtocols: ['http/1.1'] });
  await require('events').once(wrapped, 'secureConnect');
  return wrapped;
}

function install() {
  void new Headers(); // loads undici, which sets its default dispatcher
  const Agent = globalThis[DISPATCHER]?.constructor;
  if (Agent?.name !== 'Agent') return; // Node.js or the program has seen to it
  globalThis[DISPATCHER] = new Agent({
    connect(target, done) {
      open(target).then((socket) => done(null, socket), done);
    },
  });
}

// Node.js 22 would warn at every start that the variable which beneath has set is experimental.
for (const print of process.listeners('warning'))
  process.off('warning', print).on('warning', (it) => it.code === 'UNDICI-EHPA' || print(it));

if (plainFetch && proxy) {
  globalThis.fetch = function fetch(...request) {
    if (!installed) {
      installed = true;
      install();
    }
    return plainFetch(...request);
  };
}
