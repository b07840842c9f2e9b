"""Real programs find the proxy with no set-up."""

import hashlib
import json
import subprocess
import threading
import urllib.parse

import pytest

from agents import NODE_22, need_agents
from harness import populate
from harness.servers import Handler
from harness.toolchains import use_tools
from registries import Registry, cargo_project
from sandboxed import inside
from sites import Site

paramiko = pytest.importorskip("paramiko")

WWW = "www.example.test"
ALLOW = f"--allow-host={WWW}"


class Files(Handler):
    """Serves `directory`, and the git repositories in it by git's own CGI program."""

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        file = self.server.directory / url.path.lstrip("/")
        if ".git/" not in url.path:
            self.reply(file.read_bytes() if file.is_file() else b"", 200 if file.is_file() else 404)
            return
        env = {
            "GIT_PROJECT_ROOT": self.server.directory, "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": url.path, "QUERY_STRING": url.query, "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers["Content-Type"] or "", "REMOTE_USER": "me"}
        done = subprocess.run(["git", "http-backend"], input=self.read_body(), env=env,
                              capture_output=True)
        head, body = done.stdout.split(b"\r\n\r\n", 1)
        self.reply(body, kind=head.decode().split("Content-Type: ")[1].split("\r")[0])

    do_POST = do_GET


class Shell(paramiko.ServerInterface):
    """An SSH server that lets anyone run git's commands in `directory`."""

    def __init__(self, connection, peer, server):
        self.directory = server.directory
        with paramiko.Transport(connection) as transport:
            transport.add_server_key(paramiko.ECDSAKey.generate())
            transport.start_server(threading.Event(), self)
            transport.join()

    def check_auth_none(self, username):
        return paramiko.AUTH_SUCCESSFUL

    def check_channel_request(self, kind, number):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_exec_request(self, channel, command):
        git = subprocess.Popen(["git-shell", "-c", command], cwd=self.directory, bufsize=0,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)

        def feed():
            with git.stdin:
                while data := channel.recv(1 << 16):
                    git.stdin.write(data)

        def drain():
            with git.stdout:
                while data := git.stdout.read(1 << 16):
                    channel.sendall(data)
            channel.send_exit_status(git.wait())
            channel.close()

        for job in (feed, drain):
            threading.Thread(target=job, daemon=True).start()
        return True


@pytest.fixture
def served(internet, scene):
    """The directory that https://WWW shows."""
    return internet.serve(Files, WWW, directory=populate(scene.dir / "served", {})).directory


def make_repository(scene, served, name, files):
    scene.sh(f"git init -q; git add .; git commit -qm first; git clone -q --bare . {served}/{name}",
             cwd=populate(scene.new_path("source"), files))


def test_curl_by_each_protocol(internet):
    internet.serve(Site, WWW)
    result = inside(internet, f"""
        curl -s http://{WWW} https://{WWW}
        curl -s --proxy "socks5h://${{all_proxy#http://}}" https://{WWW}""", ALLOW, "--clear-env")
    assert result.stdout == "hello\n" * 3


@pytest.mark.parametrize("url, entry", [(f"https://{WWW}/a.git", WWW),
                                        (f"git@{WWW}:a.git", f"{WWW}:22")], ids=["https", "ssh"])
def test_git_clones_and_pushes(internet, scene, served, url, entry):
    make_repository(scene, served, "a.git", {"file": "content\n"})
    internet.serve(Shell, ports=(22,), directory=served)
    scene.sh("git config --global core.sshCommand "
             "'ssh -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null'")
    refused = inside(internet, f"git clone -q {url}", "--allow-host=@none", status=128)
    assert f"--allow-host {entry}" in refused.stderr
    assert url.startswith("https") or f"`beneath allow {entry}`" in refused.stderr

    inside(internet, f"git clone -q {url}; cd a; git commit --allow-empty -qm second; git push -q",
           f"--allow-host={entry}")
    assert scene.sh("git log --format=%s", cwd=served / "a.git").stdout == "second\nfirst\n"


def test_npm_installs(internet, scene, served):
    registry = Registry(served, f"https://{WWW}")
    registry.add_npm("word")
    populate(scene.workspace, registry.npm_project())
    result = inside(internet, "npm install --silent word; node_modules/.bin/word", ALLOW,
                    *use_tools(scene, "node", "npm"))
    assert result.stdout == "word\n"


def test_pip_installs(internet, scene, served):
    url = Registry(served, f"https://{WWW}").add_wheel("word")
    inside(internet, "/usr/bin/python3 -m pip install -q --disable-pip-version-check --no-index "
                     f"--target lib {url}", ALLOW)
    assert (scene.workspace / "lib/word.py").exists()


def test_cargo_fetches(internet, scene, served):
    project = cargo_project()
    crate = project["crates/answer-1.0.0.crate"]
    populate(served, {"crates/answer/1.0.0/download": crate})
    make_repository(scene, served, "index.git", {
        "config.json": json.dumps({"dl": f"https://{WWW}/crates"}),
        "an/sw/answer": project["crates/index/an/sw/answer"]})
    populate(scene.workspace, {
        "Cargo.toml": project["Cargo.toml"], "src/main.rs": project["src/main.rs"],
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "ours"\n'
                              f'[source.ours]\nregistry = "https://{WWW}/index.git"\n'})
    result = inside(internet, "cargo fetch -q; cat ~/.cargo/registry/cache/*/* | sha256sum", ALLOW,
                    *use_tools(scene, "cargo"))
    assert result.stdout.split()[0] == hashlib.sha256(crate).hexdigest()


@pytest.mark.parametrize("version", ["the system's", "22"])
def test_nodes_fetch(internet, scene, version):
    internet.serve(Site, WWW)
    populate(scene.workspace, {"main.mjs": f"""
        import http from 'http';
        const own = http.createServer((_, response) => response.end('own\\n')).listen(3000);
        for (const url of ['https://{WWW}', 'http://{WWW}', 'http://127.0.0.1:3000'])
            process.stdout.write(await (await fetch(url)).text());
        await fetch('https://other.example.test').catch(() => console.log('refused'));
        console.log(process.title);
        process.exit();
    """})
    node = NODE_22 if version == "22" else "node"
    options = need_agents() if version == "22" else use_tools(scene, "node")
    scene.env["NODE_OPTIONS"] = "--title=t"
    result = inside(internet, f"{node} main.mjs", ALLOW, *options)
    assert result.stdout == "hello\nhello\nown\nrefused\nt\n"
    assert "other.example.test:443 (not on the allow-list)" in result.stderr
    assert "Warning" not in result.stderr
