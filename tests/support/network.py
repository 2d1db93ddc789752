"""What lies between a client and a server, on loopback: a proxy, TLS and an impatient router."""

import asyncio
import ssl
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from yarl import URL


@asynccontextmanager
async def relay(url, *, tls=None, silence=None, heard=None):
    """Yields `url` as reached through a relay, which cuts off a server silent for `silence`."""
    target, serving = URL(url), set()

    async def copy(reader, writer, seconds, log):
        with suppress(OSError):  # which a timeout is too
            while data := await asyncio.wait_for(reader.read(1 << 16), seconds):
                log.append(data)
                writer.write(data)
        writer.close()

    async def serve(reader, writer):
        serving.add(asyncio.current_task())
        answers, onward = await asyncio.open_connection("127.0.0.1", target.port)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(
                copy(reader, onward, None, [] if heard is None else heard),
                copy(answers, writer, silence, []),
            )
        writer.close()
        onward.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)
    port = server.sockets[0].getsockname()[1]
    try:
        yield str(target.with_scheme("https" if tls else "http").with_port(port))
    finally:
        server.close()
        for task in serving:
            task.cancel()
        await asyncio.gather(*serving)


def self_signed(path):
    """A server's context for 127.0.0.1. A client that trusts the file at `path` accepts it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=sandbox")
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context
