"""`fewask label` as a process of its own, and a person's view of its page."""

import re
import subprocess
import sys

from playwright.sync_api import expect


class Served:
    """The command with these arguments, on a free port. It comes back on the same one."""

    def __init__(self, *arguments):
        self.arguments, self.port = list(map(str, arguments)), 0
        self.start()

    def start(self):
        command = [sys.executable, "-m", "fewask", *self.arguments, "--no-browser", "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.link, self.port = re.search(r"(http://\S+:(\d+)/\S*)", self.process.stdout.readline()).groups()

    def kill(self):
        with self.process:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.wait(30)
        self.process.stdout.close()


def question_on(page):
    """The item and the names of the labels that the page asks about, once it does."""
    expect(page.locator(".question")).to_be_visible()
    return int(page.locator(".item").get_attribute("data-item")), page.locator(".question .name").all_text_contents()


def answer(page, *keys):
    """Press keys that answer the question on the page, and wait for it to go. Gives what it asked."""
    asked = question_on(page)
    ticket = page.locator(".question").get_attribute("data-ticket")
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(f".question[data-ticket='{ticket}']")).to_have_count(0)
    return asked


def saved(page):
    expect(page.locator(".last .state")).to_have_text("Saved")
