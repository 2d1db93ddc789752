"""What to tell someone whose TLS connection failed on the server's certificate."""

import ssl

UNTRUSTED = "certificate is not trusted"

_CHECK_THE_CLOCK = "Check this machine's clock, and whether the certificate needs renewing"
_CHECK_THE_URL = "Check the URL, and whether a proxy or a sign-in page is answering in its place"
_ADD_THE_AUTHORITY = (
    "Export SSL_CERT_FILE, naming a PEM bundle that includes its authority (or your proxy's). "
    "With Python from python.org on macOS, run its `Install Certificates.command`"
)
_MENDS = {  # by OpenSSL's X509_V_ERR code
    9: _CHECK_THE_CLOCK,
    10: _CHECK_THE_CLOCK,
    62: _CHECK_THE_URL,
    64: _CHECK_THE_URL,
}


def distrust(error: BaseException | None) -> str | None:
    """The cause and the mend, to follow "its", if a certificate is what lies behind `error`."""
    while error is not None and not hasattr(error, "verify_code"):
        error = error.__cause__ or error.__context__
    if not isinstance(error, ssl.SSLCertVerificationError):
        return None
    mend = _MENDS.get(error.verify_code, _ADD_THE_AUTHORITY)
    return f"{UNTRUSTED} ({error.verify_message.rstrip('.')}). {mend}"
