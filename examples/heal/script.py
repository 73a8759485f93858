"""The scripted model: these replies were written beforehand. Everything that answers them is real."""

CHECK = '''\
"""The shop can be reached from outside, over HTTPS."""

from truegreen.live import Probes, check


@check
def server(probe: Probes) -> None:
    """The server has disk and memory to spare, and the application listens."""
    assert probe.disk().free_mb > 10
    assert probe.memory().available_mb > 10
    assert @APP_PORT@ in probe.listening().ports


@check(needs=server)
def port(probe: Probes) -> None:
    """The public port takes connections."""
    assert probe.tcp().open


@check(needs=port)
def redirect(probe: Probes) -> None:
    """Visitors are sent on to HTTPS."""
    assert probe.http("/", follow=False).headers["location"].startswith("https://")


@check(needs=redirect)
def certificate(probe: Probes) -> None:
    """The certificate is valid for two more weeks."""
    tls = probe.tls()
    assert tls.valid and tls.days_left > 14


@check(needs=certificate)
def front_page(probe: Probes) -> None:
    """The front page is the shop's."""
    page = probe.http("/")
    assert page.status == 200 and "The shop is open" in page.body
'''


def reply(role: str, tool: str, **arguments: object) -> dict:
    return {"role": role, "calls": [{"name": tool, "arguments": arguments}]}


def edit(old: str, new: str) -> dict:
    return reply("coder", "edit_file", path="site.conf", old=old, new=new)


REPLIES = [
    reply("tester", "probe", probe="http"),
    reply("tester", "write_file", path=".truegreen/checks/shop.py", content=CHECK),
    reply("tester", "finish", fails=["port"]),
    reply("coder", "probe", probe="listening"),
    edit("listen 127.0.0.1:@OLD_PORT@", "listen 127.0.0.1:@HTTP_PORT@"),
    reply("coder", "finish", summary="nginx listened on the wrong port."),
    reply("coder", "probe", probe="http"),
    edit("301 http://127.0.0.1:@HTTP_PORT@", "301 https://127.0.0.1:@HTTPS_PORT@"),
    reply("coder", "finish", summary="The redirect led back to itself."),
    reply("coder", "probe", probe="http"),
    reply("coder", "probe", probe="command", arguments={"name": "certificates"}),
    reply("coder", "bash", command="sed -i s/last-year.pem/renewed.pem/ site.conf"),
    reply("coder", "finish", summary="The renewed certificate was not in use."),
]
