"""Passes each request on, but hangs up instead of answering the first few that hold some word.

    forgetful-proxy.py PORT URL [WORD TIMES]...

It prints the word each time. With -1 for TIMES it pauses itself instead, by SIGSTOP.
Like the gateway of an older etcd, it refuses to give more than 4 MiB, and prints "too long".
"""
import os
import signal
import sys
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

port, url, *rules = sys.argv[1:]
times_left = dict(zip(rules[::2], map(int, rules[1::2])))
LONGEST = (4 << 20) * 4 // 3  # In base64.
TOO_LONG = b'{"code":8,"message":"grpc: received message larger than max"}'


class Proxy(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        upstream = HTTPConnection(urlsplit(url).netloc)
        headers = {name: self.headers[name] for name in ["Authorization"] if name in self.headers}
        upstream.request(self.command, self.path, body, headers)
        reply = upstream.getresponse()
        status, answer = reply.status, reply.read()
        if len(answer) > LONGEST:
            print("too long", flush=True)
            status, answer = 429, TOO_LONG
        for word, left in times_left.items():
            if left and word.encode() in self.raw_requestline + body:
                times_left[word] -= 1
                print(word, flush=True)
                if left < 0:
                    os.kill(os.getpid(), signal.SIGSTOP)
                return
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(port)), Proxy).serve_forever()
