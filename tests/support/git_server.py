"""Git's own HTTP backend on loopback, behind TLS and a password."""

import base64
import contextlib
import os
import ssl
import subprocess
from email.parser import BytesHeaderParser
from urllib.parse import urlencode

import trustme

from support.web import Answer, web_server

USER, PASSWORD = "deploy", "correct-horse-battery"


def commit_all(folder):
    """Commit all that a folder has, and return the commit."""

    def git(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)

    git("init", "--quiet", "--initial-branch=main")
    git("add", ".")
    git("commit", "--quiet", "--message=Change")
    return git("rev-parse", "HEAD").stdout.strip()


@contextlib.contextmanager
def git_server(folder):
    """Serves the repositories within `folder`. Its authority goes there, as ca.pem."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    login = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

    def answer(request):
        if request.headers["Authorization"] != login:
            return Answer(b"", 401, {"WWW-Authenticate": 'Basic realm="git"'})
        variables = {
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        backend = ["git", "http-backend"]
        said = subprocess.check_output(backend, input=request.body, env=os.environ | variables)
        head, _, body = said.partition(b"\r\n\r\n")
        return Answer(
            body, headers={"Content-Type": BytesHeaderParser().parsebytes(head)["Content-Type"]}
        )

    with web_server(tls=context) as site:
        site.answer = answer
        yield site
