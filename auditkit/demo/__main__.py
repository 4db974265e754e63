import argparse

from auditkit.demo.server import build

parser = argparse.ArgumentParser(prog="python -m auditkit.demo", description="Serve Larder, the demo, over stdio.")
parser.add_argument("--http", type=int, metavar="PORT", help="serve the hosted surface on loopback instead")
parser.add_argument("--next", action="store_true", help="serve the next version")
options = parser.parse_args()
server = build(hosted=bool(options.http), next_version=options.next)
if options.http:
    server.run("streamable-http", host="127.0.0.1", port=options.http)
else:
    server.run()
