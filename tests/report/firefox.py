"""Drives the system's Firefox by Marionette, its own protocol. Playwright needs a patched build."""

import json
import socket
import subprocess
import time

PREFERENCES = {
    "marionette.port": 0,
    # Only addresses can be reached, so the browser calls none of its makers' services.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
ENTER = "\ue007"


class Firefox:
    def __init__(self, program, profile):
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
        (profile / "user.js").write_text("".join(lines))
        self._process = subprocess.Popen(
            [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            port = profile / "MarionetteActivePort"
            number = int(until(lambda: port.exists() and port.read_text(), 120))
            with socket.create_connection(("127.0.0.1", number), 120) as link:
                self._stream = link.makefile("rwb")
            self._receive()
            self.call("NewSession")
            self.call("SetTimeouts", implicit=30_000)
            self.call("SetWindowRect", width=1280, height=880)
        except BaseException:
            self._process.kill()
            raise

    def close(self):
        self._stream.close()
        self._process.terminate()
        self._process.wait()

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) not in (b":", b""):
            length += byte
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        """Send one of WebDriver's commands."""
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error["message"]
        return result.get("value", result) if isinstance(result, dict) else result

    def find(self, selector):
        return next(iter(self.call("FindElement", using="css selector", value=selector).values()))

    def click(self, selector):
        self.call("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.call("ElementSendKeys", id=self.find(selector), text=text)

    def text(self, selector):
        """Only what is visible."""
        return self.call("GetElementText", id=self.find(selector))

    def evaluate(self, selector, function):
        """The value of a JavaScript function of the first element that matches."""
        self.find(selector)
        script = f"return ({function})(document.querySelector(arguments[0]))"
        return self.call("ExecuteScript", script=script, args=[selector])


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not come about in time."
        time.sleep(0.05)
    return value
