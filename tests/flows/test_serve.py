"""`recommender serve`: who may use its server, and whether its runs do what they were told."""

import os
import shutil
import signal
import stat
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import httpx
import psutil
import pytest
from recommender.flows.cli.main import main
from recommender.flows.parameters import completed

from recommender.models.registry import MODELS
from recommender.pipeline.config import load_settings
from recommender.warehouse.layout import Warehouse
from recommender.warehouse.lock import locked

NEVER = "0 0 29 2 *"
# What a page can do knowing only the port: listen to the events, and send a request that needs no preflight.
VISIT = """async ([api, deployment, token]) => {
    const heard = await new Promise(resolve => {
        const socket = new WebSocket(api.replace("http", "ws") + "/events/out", token ? ["prefect"] : []);
        socket.onopen = () => token ? socket.send(JSON.stringify({type: "auth", token})) : resolve("open");
        socket.onmessage = message => resolve(JSON.parse(message.data).type);
        socket.onclose = () => resolve("closed");
    });
    const body = new Blob([JSON.stringify({name: "foreign", parameters: {force: true}})]);
    const start = `${api}/deployments/${deployment}/create_flow_run`;
    if (!token) await fetch(start, {method: "POST", mode: "no-cors", body});
    return heard;
}"""


@pytest.fixture(scope="module")
def served(module_shell, serve, example, eventually):
    """A server that has published one run. It works in a folder that, like a clone, holds a package of our name."""
    folder = module_shell.folder
    for package in ("recommender", "multiprocessing"):
        (folder / package).mkdir()
        (folder / package / "__init__.py").write_text("raise ImportError('from the working folder')")
    shutil.copy(example / "ratings.csv", folder)
    process = serve(module_shell, "ratings.csv", "--models", "baseline", "--cron", NEVER)
    process.warehouse, process.errors = Warehouse(folder / "warehouse"), []
    threading.Thread(target=lambda: [process.errors.append(line) for line in process.stderr], daemon=True).start()
    [process.deployment] = process.api.search("deployments")

    def start(**parameters):
        return process.api("POST", f"deployments/{process.deployment['id']}/create_flow_run", parameters=parameters)

    def ended(run):
        return eventually(lambda: (now := process.api("GET", f"flow_runs/{run['id']}"))["end_time"] and now)

    process.start, process.ended = start, ended
    process.hears = lambda words: eventually(lambda: words in "".join(process.errors), 60)
    process.first = ended(start())
    return process


def alarm(warehouse, capsys):
    capsys.readouterr()
    assert main(["status", "--warehouse", str(warehouse.root)]) == 1
    return capsys.readouterr().err


def test_a_run_imports_nothing_from_the_working_folder(served):
    assert served.first["state_type"] == "COMPLETED"
    served.hears(f"Published run {served.warehouse.current().name}")


def test_the_server_wants_its_login_and_its_own_host_and_origin(served, module_shell):
    login = module_shell.home / "recommender-login"
    assert str(login) in served.said
    assert served.api.auth[1] not in served.said
    assert (stat.S_IMODE(login.stat().st_mode), len(served.api.auth[1])) == (0o600, 32)

    def status(auth=served.api.auth, **headers):
        return httpx.post(f"{served.api.url}/flows/filter", auth=auth, headers=headers, trust_env=False).status_code

    own = served.api.url.removesuffix("/api")
    assert status(None) == status(("recommender", "guess")) == 401
    assert status() == status(origin=own) == status(host="localhost:9999", origin="http://localhost:9999") == 200
    for host in ("rebound.invalid", "127.0.0.1.rebound.invalid:4200", "localhost@rebound.invalid"):
        assert status(host=host) == status(host=host, origin=f"http://{host}") == 403
    assert status(origin="null") == status(origin="http://127.0.0.1:1") == status(origin=own + "0") == 403


def test_a_foreign_page_gets_nothing_and_the_operator_can_log_in(served, browser, tmp_path):
    login, page = ":".join(served.api.auth), browser.new_page()
    visit = [served.api.url, served.deployment["id"]]
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    assert page.evaluate(VISIT, [*visit, None]) == page.evaluate(VISIT, [*visit, login]) == "closed"
    assert "foreign" not in [run["name"] for run in served.api.search("flow_runs")]

    page.set_default_timeout(120_000)
    page.goto(served.api.url.replace("/api", "/runs"))
    page.locator("input[type=password]").fill(login)
    page.keyboard.press("Enter")
    page.get_by_text(served.first["name"]).first.wait_for()
    assert page.evaluate(VISIT, [*visit, login]) == "auth_success"


def test_the_form_offers_the_models_first_and_has_plain_sections(served):
    fields = served.deployment["parameter_openapi_schema"]["definitions"]["RunSettings"]["properties"]
    order = sorted(fields, key=lambda name: fields[name]["position"])
    assert order[:2] == ["models", "top"]
    assert order.index("reading") < order.index("als")
    assert fields["models"]["items"]["enum"] == list(MODELS)
    sections = [field for field in fields.values() if "properties" in field]
    assert all(" " in section["title"] and section["description"] for section in sections)
    with pytest.raises(httpx.HTTPStatusError):
        served.start(settings={"models": ["asl"]})


def test_an_emptied_field_means_its_default_or_what_serve_was_given():
    own = load_settings(None, {"sources": ["r.csv"], "models": "small", "variants": {"small": {"model": "als"}}})
    asked = completed({"models": [], "items": "", "top": 3}, own)
    assert (asked.names(), asked.items, asked.top) == (["small"], None, 3)


def test_a_bad_form_value_reaches_the_terminal_and_status(served, capsys):
    run = served.ended(served.start(settings={"reading": {"scale": [5, 1]}}))
    assert run["state"]["message"].startswith("Failed while checking the settings")
    served.hears("then a higher one")
    assert "then a higher one" in alarm(served.warehouse, capsys)

    served.start(forse=True)
    served.hears("Did you mean 'force'")


def test_a_process_that_dies_before_its_run_begins_reaches_them_too(served, capsys, eventually):
    def runners():
        return [child for child in psutil.Process(served.pid).children() if "--multiprocessing-fork" in child.cmdline()]

    eventually(lambda: not runners())
    run = served.start()
    eventually(runners)[0].kill()
    assert served.ended(run)["state_type"] == "CRASHED"
    served.hears("A run could not start. Process exited")
    eventually(lambda: "Process exited" in alarm(served.warehouse, capsys))


def test_a_held_run_says_why_and_what_to_do(served, module_shell, example, eventually):
    heard, good, lines = (
        len(served.errors),
        served.warehouse.current(),
        (example / "ratings.csv").read_text().splitlines(keepends=True),
    )
    (module_shell.folder / "ratings.csv").write_text("".join(lines[:1_001]))
    for opening in ("Held back.", "Nothing has changed"):
        run = served.ended(served.start())
        message, promote = run["state"]["message"], f"recommender promote {served.warehouse.runs()[-1].name}"
        assert (run["state_type"], served.warehouse.current()) == ("FAILED", good)
        assert message.startswith(opening) and "67%" in message and promote in message and len(message) < 300
        log = eventually(lambda run=run: "Finished in state" in (text := "\n".join(served.api.log(run))) and text)
        assert len(log) < 5_000 and "Error" not in log
    served.hears(promote)
    assert "Error" not in "".join(served.errors[heard:])

    by_hand = module_shell("run", "ratings.csv", "--models", "baseline")  # it finds the server and its login unaided
    by_hand.stderr.readline()
    assert not psutil.Process(by_hand.pid).children()
    assert "recommender promote" in by_hand.communicate()[1]


def test_a_second_serve_is_refused_and_sigterm_stops_everything(served, module_shell, eventually):
    assert "Stop it first" in module_shell("serve", "ratings.csv").communicate()[1]
    family = psutil.Process(served.pid).children(recursive=True)
    served.terminate()
    assert served.wait(120) == 0
    eventually(lambda: all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in family), 30)


def test_the_schedule_fires_and_after_a_kill_only_with_the_new_options(
    shell, serve, warehouse, example, eventually, query
):
    (exports := shell.folder / "exports").mkdir()
    shutil.copy(example / "ratings.csv", exports)
    options = "exports", "--models", "mean", "--cron", "* * * * * */2"
    home = {
        "PREFECT_HOME": str(shell.folder / "home"),
        "PREFECT_SERVER_SERVICES_SCHEDULER_MAX_RUNS": "10",  # a hundred would only slow the test
    }
    with locked(warehouse):
        old = serve(shell, *options, "--top", 3, "--force", **home)
        [killed] = eventually(lambda: [run for run in old.api.runs(warehouse) if run["state_type"] == "RUNNING"])
        missed = {run["id"] for run in old.api.runs(warehouse)} - {killed["id"]}
        family = psutil.Process(old.pid).children(recursive=True)
        os.kill(old.pid, signal.SIGKILL)
        eventually(lambda: all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in family), 60)
    new = serve(shell, *options, "--top", 4, **home)
    eventually(warehouse.current_or_none)
    assert query(warehouse, "select max(rank) from recommendations") == [(4,)]
    states = {run["id"]: run["state_type"] for run in new.api.runs(warehouse)}
    assert states[killed["id"]] == "CRASHED"
    assert missed and not missed & states.keys()

    items = query(warehouse, "select item_id from items limit 3")
    (shell.folder / "today.csv").write_text(
        "user_id,item_id,rating\n" + "".join(f"new,{item},4\n" for (item,) in items)
    )
    (shell.folder / "today.csv").replace(exports / "today.csv")
    eventually(lambda: query(warehouse, "from recommendations where user_id = 'new'"))
