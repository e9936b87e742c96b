import io
import json
import time
import zipfile

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import fewask
from fewask.store.database import StoreError
from fewask.web.app import make_app
from fewask.web.guard import BODY_BYTES
from fewask.web.queue import Queue
from fewask.web.server import link_to, listening, token_for

HOME = "http://127.0.0.1:8765"
TOKEN = "a-token-of-enough-length"
LABELS = {"money": "About money", "refund": "", "late": ""}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Rows of a photo, a text and a number. The folder also holds a file that is none of the project's."""
    folder = tmp_path_factory.mktemp("routes")
    (folder / "secret.txt").write_text("secret")
    photos = [folder / f"cat-{number}.png" for number in range(60)]
    for number, photo in enumerate(photos):
        Image.new("RGB", (3200, 20) if number == 1 else (8, 8), (4 * number, 0, 0)).save(photo)
    texts = [f"{'Please REFUND my order' if n % 2 else 'The parcel came late'}, says customer {n}" for n in range(60)]
    items = pd.DataFrame({"photo": photos, "note": texts, "price": [0.1 * 3] * 59 + [123456789.5]})
    ids, path = [f"T-{n}" for n in range(60)], folder / "shop.fewask"
    options = {"parents": {"refund": "money"}, "text": "note", "encoder": "none", "device": "cpu"}
    with fewask.Project(items, LABELS, ids=ids, path=path, **options) as project:
        for item in range(20):
            project.tell(item, {"refund": item % 2 == 1, "late": item % 2 == 0}, "ann")
        Queue(project).refill()
        yield project


@pytest.fixture(scope="module")
def client(project):
    with TestClient(make_app(project, device="cpu"), base_url=HOME) as client:
        yield client


def found(client, **search):
    return [entry["card"]["item"] for entry in client.post("/api/browse", json=search).json()["items"]]


def entry_of(client, item):
    return client.post("/api/browse", json={"text": f"T-{item}"}).json()["items"][0]


def an_answer(key):
    return {"item": 59, "said": [[2, False]], "key": key}


def test_the_page_loads_nothing_from_outside_and_cannot_be_framed(client):
    for path in ("/", "/main.js", "/api/project", "/missing"):
        policy = client.get(path).headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert client.get("/main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("/docs").status_code == 404


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:8765", "LOCALHOST"])
def test_loopback_is_reached_under_its_names_and_through_a_tunnel(client, host):
    assert client.get("/api/project", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example:8765"},
        {"host": "localhost.other.example"},
        {"host": "other.example@localhost"},
        {"host": "[::1"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9999"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_answer(client, project, headers):
    before = project.answers.position
    for path in ("/api/project", "/api/items/0/images/0"):
        assert client.get(path, headers=headers).status_code == 403
    assert client.post("/api/answer", json=an_answer("foreign"), headers=headers).status_code == 403
    assert project.answers.position == before


def test_a_form_cannot_answer(client):
    reply = client.post("/api/answer", content=json.dumps(an_answer("form")), headers={"content-type": "text/plain"})
    assert reply.status_code == 415


def test_a_page_of_another_project_cannot_answer(client):
    assert client.post("/api/answer", json=an_answer("old"), headers={"x-fewask-project": "other"}).status_code == 409


def test_requests_are_limited_in_size(client):
    assert client.post("/api/browse", json={"text": "x" * BODY_BYTES}).status_code == 413
    assert (
        client.post("/api/browse", content=iter([b"{}"]), headers={"content-type": "application/json"}).status_code
        == 411
    )


def test_a_token_guards_all_of_the_project(project):
    client = TestClient(make_app(project, token=TOKEN), base_url="http://office.example:8765")
    assert client.get("/").status_code == 200
    for wrong in ({}, {"authorization": "Bearer wrong"}, {"authorization": "Bearer é".encode()}):
        assert client.get("/api/items/0/images/0", headers=wrong).status_code == 401
        assert client.post("/api/answer", json=an_answer("no token"), headers=wrong).status_code == 401
    right = {"authorization": f"Bearer {TOKEN}"}
    assert client.get("/api/project", headers=right).json()["shared"]
    assert client.get("/api/project", headers=right | {"origin": "http://other.example"}).status_code == 403


def test_any_address_but_loopback_gets_a_token():
    assert [token_for(host, None) for host in ("127.0.0.1", "localhost", "::1")] == [None] * 3
    assert len({token_for(host, "") for host in ("0.0.0.0", "", "::", "192.0.2.1", "office.example")} - {None}) == 5
    assert link_to("::1", 80, token_for("::1", TOKEN)) == f"http://[::1]:80/#token={TOKEN}"
    with pytest.raises(fewask.FewaskError, match="16 to 200"):
        token_for("0.0.0.0", "short")


def test_a_port_in_use_is_named():
    with listening("127.0.0.1", 0) as mine, pytest.raises(fewask.FewaskError, match="is in use"):
        listening("127.0.0.1", mine.getsockname()[1])


@pytest.mark.parametrize(
    "change",
    [
        {"item": 60},
        {"item": -1},
        {"item": 10**30},
        {"said": []},
        {"said": [[99, True]]},
        {"said": [[0, False], [1, True]]},
        {"said": [[0, "perhaps"]]},
        {"seconds": -1},
        {"by": "import"},
        {"by": "x" * 101},
        {"by": "\ud800"},
        {"key": ""},
    ],
)
def test_a_bad_answer_is_refused_with_a_reason_and_changes_nothing(client, project, change):
    before, body = project.answers.position, json.dumps(an_answer("bad") | change)
    reply = client.post("/api/answer", content=body, headers={"content-type": "application/json"})
    assert reply.status_code == 400 and reply.json()["error"]
    assert project.answers.position == before


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b"[" * 100_000])
def test_a_body_that_is_no_message_is_refused(client, body):
    assert client.post("/api/answer", content=body, headers={"content-type": "application/json"}).status_code == 400


def test_an_answer_that_cannot_be_stored_is_not_confirmed(client, project, monkeypatch):
    def full(*arguments, **options):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(project, "tell_many", full)
    reply = client.post("/api/answer", json=an_answer("full"))
    assert (reply.status_code, reply.json()) == (503, {"error": "The disk is full."})


def test_a_question_holds_the_row_but_no_path_and_no_guess(client):
    question = client.post("/api/questions", json={"by": "bob"}).json()["questions"][0]
    card = question["card"]
    assert set(question) == {"ticket", "labels", "why", "card"} and "cat-" not in json.dumps(question)
    assert (card["id"], card["images"]) == (f"T-{card['item']}", 1)
    assert card["texts"][0]["text"].endswith(f"customer {card['item']}")
    assert entry_of(client, card["item"])["guesses"] == []


def test_numbers_are_shown_whole_but_without_rounding_noise(client):
    prices = [entry_of(client, item)["card"]["fields"] for item in (0, 59)]
    assert prices == [[{"name": "price", "text": text}] for text in ("0.3", "123456789.5")]


def test_only_the_projects_images_are_served_and_only_as_pixels(client, project):
    assert Image.open(io.BytesIO(client.get("/api/items/1/images/0").content)).size == (1600, 10)
    photo = project.pool.items([2])["photo"].iloc[0]
    pixels = photo.read_bytes()
    photo.write_text("secret")
    paths = ["2/images/0", "0/images/1", "0/images/-1", "60/images/0", "-1/images/0", "0/images/..%2Fsecret.txt"]
    replies = [client.get(f"/api/items/{path}") for path in paths] + [client.get("/..%2Fapp.py")]
    photo.write_bytes(pixels)
    assert all(reply.status_code in (400, 404) and reply.text != "secret" for reply in replies)


def test_search_takes_words_in_any_case_and_order_or_an_id(client):
    assert found(client, text="47 refund") == [47]
    assert found(client, text=" T-12 ") == [12]
    assert found(client, text="(.*") == []


def test_pages_follow_each_other_without_gap_or_repeat(client):
    items, page = [], {"after": None}
    while not items or page["after"] is not None:
        page = client.post("/api/browse", json={"after": page["after"]}).json()
        items += [entry["card"]["item"] for entry in page["items"]]
    assert items == list(range(60))


def test_filters_by_answer_and_by_prediction(client, project):
    assert found(client, among="yes", label=0) == list(range(19, 0, -2))
    assert found(client, among="no", label=1) == list(range(18, -1, -2))
    assert found(client, among="mine", by="ann") == list(range(19, -1, -1))
    assert found(client, among="mine", by="bob") == found(client, among="skipped") == []
    project.tell(0, {"late": None}, "cy")
    project.tell(58, {"late": None, "money": None}, "cy")
    assert found(client, among="skipped") == [58] and found(client, among="skipped", label=1) == []
    guessed = found(client, among="predicted", label=1)
    assert guessed and all(item >= 20 and item % 2 for item in guessed)
    assert set(found(client, label=1)) > set(range(1, 20, 2))


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet", "jsonl", "label-studio"])
def test_export(client, format):
    reply = client.post("/api/export", json={"format": format})
    if format == "label-studio":
        assert sorted(name.rpartition(".")[2] for name in zipfile.ZipFile(io.BytesIO(reply.content)).namelist()) == [
            "json",
            "xml",
        ]
        return
    read = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}.get(format)
    table = read(io.BytesIO(reply.content)) if read else pd.read_json(io.BytesIO(reply.content), lines=True)
    assert len(table) == 60 and table["refund"][:4].tolist() == [0, 1, 0, 1]
    assert f"shop-labels.{format}" in reply.headers["content-disposition"]


def test_an_edit_of_a_label_is_all_or_nothing(client, project):
    reply = client.post("/api/labels", json={"label": 2, "name": "money", "description": "Changed"})
    assert reply.status_code == 400 and "already" in reply.json()["error"]
    assert project.labels.descriptions[2] == ""


def test_learning_starts_again_after_its_process_has_died(client):
    background = client.app.state.site.background
    background._process.kill()
    while (reply := client.get("/api/progress")).status_code != 200:
        assert "Learning stopped" in reply.json()["error"]
        time.sleep(0.05)
    assert reply.json()["items"] == 60
