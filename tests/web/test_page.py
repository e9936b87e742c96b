"""The page in a real browser, served by the real command, and worked by keyboard alone."""

import textwrap

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("playwright")

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from web.served import Served, answer, question_on, saved

import fewask
from fewask.web.queue import RECORD, Queue

pytestmark = pytest.mark.usefixtures("browser")
CELLS, ITEMS = fewask.Cost(0, 1), fewask.Cost(1, 0)
TOPICS = {"billing": "About a bill", "delay": "It came late", "praise": ""}
TEXTS = [f"{('The bill is wrong', 'My parcel is late', 'Thanks, well done')[n % 3]}, ticket {n}" for n in range(90)]
MARKUP = ["<img src=x onerror=alert(1)>", "</script><script>alert(2)</script>", '<b>&amp; "bold"</b> {{7*7}}']
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def start(tmp_path):
    """Makes a project with its first questions queued. The test reads the file beside the server."""
    projects = []

    def project_of(items=TEXTS, labels=TOPICS, cost=CELLS, **options):
        path = tmp_path / "tickets.fewask"
        projects.append(fewask.Project(items, labels, cost=cost, encoder="none", device="cpu", path=path, **options))
        Queue(projects[-1]).refill()
        return projects[-1]

    yield project_of
    for project in projects:
        project.close()


def served(project, *options):
    return Served("label", project.path, "--device", "cpu", *options)


def said(project):
    """The turns that stand, as (item, {label: answer})."""
    answers, names = project.answers, project.labels.names
    turns = [turn for at, turn in enumerate(answers.log) if turn.values and at not in answers.undone]
    return [(turn.item, {names[label]: value for label, value in turn.values.items()}) for turn in turns]


def type_into_dialog(page, text):
    expect(page.locator("dialog input:focus")).to_be_visible()
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def tab_to(page, target):
    while not target.evaluate("element => element === document.activeElement"):
        page.keyboard.press("Tab")


def check_looks(page):
    """Nothing serious for axe, and nothing wider than the window."""
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_texts_from_the_first_question_to_the_export(start, visit):
    project = start()
    with served(project) as server:
        page, requests = visit(server.link), []
        page.on("request", lambda request: requests.append(request.url))
        item, (label,) = question_on(page)
        expect(page.locator(".item .text")).to_have_text(TEXTS[item])
        expect(page.locator(".why")).to_contain_text("Why this one?")
        asked = [answer(page, key) for key in ("y", "n", "s")]
        saved(page)
        assert said(project) == [(i, {name: v}) for (i, (name,)), v in zip(asked, (True, False, None), strict=True)]
        assert all(turn.seconds > 0 for turn in project.answers.log)

        for taken_back in (asked[2], asked[1]):
            answer(page, "u")
            assert question_on(page) == taken_back
        page.reload()
        assert question_on(page) == asked[1] and said(project) == [(item, {label: True})]

        page.keyboard.down("n")  # a key that is held answers one question
        saved(page)
        page.keyboard.down("n")
        page.keyboard.up("n")
        item, (label,) = question_on(page)
        other = next(name for name in TOPICS if name != label)
        page.keyboard.press("/")
        type_into_dialog(page, other[:3].upper())
        answer(page, "ArrowLeft")
        saved(page)
        assert said(project)[2:] == [(item, {label: False, other: True})]

        for _ in range(45):  # past the first round
            item, (label,) = question_on(page)
            answer(page, "y" if label == [*TOPICS][item % 3] else "n")
        saved(page)
        assert len(said(project)) == 48

        page.keyboard.press("b")
        page.keyboard.press("/")
        page.keyboard.type(f"{item}")
        entry = page.locator(f".entry[data-item='{item}']:has(mark)")
        chip = entry.get_by_role("button", name=label)
        was_yes = project.known([item])[0, project.labels.index(label)] == 1
        expect(chip).to_contain_text("Yes: " if was_yes else "No: ")
        tab_to(page, chip)
        page.keyboard.press("Enter")
        page.keyboard.press("n" if was_yes else "y")
        expect(chip).to_contain_text("No: " if was_yes else "Yes: ")
        assert project.known([item])[0, project.labels.index(label)] == (not was_yes)

        page.keyboard.press("l")
        tab_to(page, page.get_by_role("button", name="Add a label"))
        page.keyboard.press("Enter")
        type_into_dialog(page, "urgent")
        expect(page.get_by_role("button", name="Edit urgent")).to_be_focused()
        page.keyboard.press("Enter")
        page.keyboard.press("Control+a")
        type_into_dialog(page, "pressing")
        expect(page.locator(".labels .name")).to_have_text([*TOPICS, "pressing"])
        assert project.labels.names == (*TOPICS, "pressing")

        page.keyboard.press("p")
        expect(page.locator(".totals dd").first).to_have_text(str(project.answers.count))
        yeses = str(int((project.known()[:, 0] == 1).sum()))
        expect(page.get_by_role("row", name="billing").get_by_role("cell").nth(1)).to_have_text(yeses)
        tab_to(page, page.get_by_role("button", name="Export"))
        page.keyboard.press("Enter")
        tab_to(page, page.get_by_role("button", name="Download"))
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        assert download.value.suggested_filename == "tickets-labels.csv"
        assert pd.read_csv(download.value.path())[label][item] == (not was_yes)
        assert all(url.removeprefix("blob:").startswith(server.link) for url in requests)


def test_the_demo_shows_images_and_measures_the_pace(visit):
    with Served("demo", "--label", "--device", "cpu") as server:
        page = visit(server.link)
        item, _ = question_on(page)
        expect(page.get_by_role("img", name=f"Item {item}")).to_have_js_property("naturalWidth", 192)
        check_looks(page)
        for row in page.locator(".row").all():
            assert f"digit {row.locator('kbd').inner_text()}." in row.inner_text()
        while "as measured here" not in page.locator("main").inner_text():
            page.keyboard.press("a")
            for _ in range(20):
                answer(page, *(["y", "Enter"] if len(question_on(page)[1]) > 1 else ["n"]))
            page.keyboard.press("p")
            expect(page.locator(".totals")).to_be_visible()
        expect(page.locator(".totals")).to_contain_text("Time, at this pace")


def test_a_taxonomy_as_a_tree(start, visit):
    labels = ["Money", "Money/Refund", "Partial", "Delivery", "Late", "low", "high"]
    parents = {"Money/Refund": "Money", "Partial": "Money/Refund", "Late": "Delivery"}
    project = start(TEXTS[:4], labels, ITEMS, parents=parents, exclusive=[["low", "high"]])
    with served(project) as server:
        page = visit(server.link)
        assert question_on(page)[1] == ["Money", "Refund", "Partial", "Delivery", "Late", "low", "high"]
        lefts = [box.bounding_box()["x"] for box in page.get_by_role("checkbox").all()]
        assert lefts[0] == lefts[3] < lefts[1] == lefts[4] < lefts[2]
        for key in "367":  # a child ticks its parents, and a rival unticks the other
            page.keyboard.press(key)
        assert [box.is_checked() for box in page.get_by_role("checkbox").all()] == [1, 1, 1, 0, 0, 0, 1]
        check_looks(page)
        first, _ = answer(page, "Enter")
        second, _ = answer(page, "y", "u", "n", "y", "y", "y")  # a no passes over what lies under it
        third, _ = answer(page, "ArrowDown", "Space", "s")
        fourth, _ = answer(page, "3", "2", "Enter")
        saved(page)
        expected = [[1, 1, 1, 0, 0, 0, 1], [0, 0, 0, 1, 1, 1, 0], [1, 1] + [np.nan] * 5, [1, 0, 0, 0, 0, 0, 0]]
        np.testing.assert_equal(project.known([first, second, third, fourth]), expected)
        assert answer(page, "Enter") == (third, ["Partial", "Delivery", "Late", "low", "high"])
        expect(page.get_by_role("heading", name="Nothing is left to ask")).to_be_visible()
        project.close()
    assert server.process.returncode == 0 and list(project.path.parent.iterdir()) == [project.path]


def test_no_answer_is_lost_or_doubled_when_the_server_or_the_network_drops(start, visit):
    project = start()
    with served(project) as server:
        page = visit(server.link)
        asked = [answer(page, "y")]
        saved(page)

        page.route("**/api/answer", lambda route: (route.fetch(), route.abort()), times=2)  # only the reply is lost
        asked.append(answer(page, "s"))
        saved(page)
        assert project.answers.position == 2

        server.kill()
        asked += [answer(page, "n"), answer(page, "y")]
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached. 2 answers are kept")
        expect(page.locator(".last .state")).to_have_text("Saving…")
        page.keyboard.press("y")  # with no question in sight, a key answers nothing
        server.start()
        saved(page)
        expect(page.get_by_role("alert")).to_be_empty()

        question_on(page)
        page.context.set_offline(True)
        asked.append(answer(page, "n"))
        expect(page.get_by_role("alert")).to_contain_text("1 answer is kept")
        context = page.context
        page.close()
        context.set_offline(False)
        page = context.new_page()
        page.goto(server.link)
        expect(page.locator("#count")).to_have_text("4 answers")
    values = (True, None, False, True, False)
    assert said(project) == [(item, {name: value}) for (item, (name,)), value in zip(asked, values, strict=True)]


def test_two_people_with_a_token_each_go_on_where_they_were(start, visit):
    project = start()
    with served(project, "--token", "a-token-of-enough-length") as server:
        stranger = visit(server.link.partition("#")[0])
        expect(stranger.get_by_role("alert")).to_contain_text("needs its token")
        stranger.close()
        pages, asked = {name: visit(server.link) for name in ("Ann", "李")}, {"Ann": [], "李": []}
        for name, page in pages.items():
            type_into_dialog(page, name)
            assert "token" not in page.url
        for name in [*pages] * 4:
            asked[name].append(answer(pages[name], "n"))
            saved(pages[name])
        assert not [question for question in asked["Ann"] if question in asked["李"]]
        answer(pages["Ann"], "u")
        before = {name: question_on(page) for name, page in pages.items()}
        assert before["Ann"] == asked["Ann"][-1] and project.answers.people == {"Ann": 3, "李": 4}
        server.kill()
        server.start()
        pages["李"].reload()
        elsewhere = visit(server.link)
        type_into_dialog(elsewhere, "ann ")
        assert {"Ann": question_on(elsewhere), "李": question_on(pages["李"])} == before


def test_answers_do_not_wait_for_learning_and_its_failure_is_shown(start, visit, tmp_path, monkeypatch):
    """Also a task with one class an item. The strategy stays busy until the test lets it go."""
    source = """
        import pathlib, time, fewask

        def choose(round):
            pathlib.Path("busy").touch()
            while not pathlib.Path("go").exists():
                time.sleep(0.05)
            raise fewask.FewaskError("The strategy gave up.")
    """
    (tmp_path / "slow.py").write_text(textwrap.dedent(source))
    monkeypatch.chdir(tmp_path)
    project = start(single=True)
    project.configure(strategy="slow:choose")
    project.records[RECORD] |= {"round_seconds": 5}
    with served(project, "--strategy", "slow:choose") as server:
        page, asked = visit(server.link), []
        while len(Queue(project).tickets()) > 3:
            asked.append(answer(page, "Enter", "2")[0])  # one class must be chosen, so Enter does nothing
            saved(page)
        while not (tmp_path / "busy").exists():
            page.wait_for_timeout(50)
        asked += [answer(page, "n", "y")[0] for _ in range(3)]
        saved(page)
        assert said(project) == [(item, {"delay": True}) for item in asked]
        expect(page.locator(".pause")).to_contain_text("Choosing the next questions…")
        page.locator(".pause").get_by_role("link", name="Progress").click()
        expect(page.locator(".totals")).to_be_visible()
        page.keyboard.press("a")
        (tmp_path / "go").touch()
        expect(page.locator(".pause")).to_contain_text("The strategy gave up.")


def test_a_search_that_comes_in_parts_fills_a_page_by_itself(start, visit):
    with served(start(np.arange(1.0, 2001)[:, None])) as server:
        page = visit(f"{server.link}#browse")
        page.get_by_role("searchbox").fill("1999")
        expect(page.locator(".end")).to_have_text("2 items in all.")
        expect(page.locator(".entry .id")).to_have_text(["1999", "1998"])


def test_review_confirms_and_corrects_and_progress_shows_quality_and_agreement(start, visit):
    texts = [f"{text} of shop {shop}" for shop in range(6) for text in TEXTS]
    project = start(texts, audit=0.5)
    while not (project.summary()["quality"] or {}).get("f1"):
        for question in project.ask(150, fill=True):
            project.tell(question.item, {name: name == [*TOPICS][question.item % 3] for name in question.labels}, "ann")
    project.tell(0, {"billing": True}, "ann")
    project.tell(0, {"billing": False}, MARKUP[0])
    project.tell(1, {"billing": True}, "ann", replace=True)  # it is about a delay
    with served(project) as server:
        page = visit(server.link, viewport={"width": 1200, "height": 720})
        type_into_dialog(page, "judge")
        question_on(page)
        page.keyboard.press("p")
        expect(page.locator(".estimates dt")).to_have_text(["F1", "Precision", "Recall"])
        expect(page.locator(".advice li")).to_have_text(project.summary(fresh=True)["advice"])
        expect(page.get_by_role("link", name="Review 1 conflict")).to_be_visible()
        check_looks(page)

        page.keyboard.press("r")
        assert question_on(page) == (0, ["billing"])
        expect(page.locator(".standing")).to_have_text(f"It stands as no. ann: yes · {MARKUP[0]}: no")
        check_looks(page)
        page.keyboard.press("n")
        expect(page.locator(".last")).to_have_text("SavedConfirmed billing")
        assert not project.conflicts()
        page.keyboard.press("u")
        expect(page.locator(".last")).to_have_text("SavedTook back your last ruling")
        assert len(project.conflicts()) == 1
        page.keyboard.press("y")
        assert question_on(page) == (1, ["billing"])
        page.keyboard.press("n")
        expect(page.locator(".last")).to_have_text("SavedCorrected billing")
        assert project.known([0, 1])[:, 0].tolist() == [1, 0]
        assert (1, "billing") not in [(doubt.item, doubt.label) for doubt in project.review()]


def test_markup_stays_text_and_every_view_is_accessible(start, visit):
    long = ["这个包裹晚了两周才到。" * 60, "وصلت الشحنة متأخرة (order 12).", "x" * 3000]
    labels = dict(zip(MARKUP, reversed(MARKUP), strict=True)) | {f"topic {n}": "" for n in range(9)} | {"y" * 300: ""}
    project = start([" ".join([*MARKUP, text]) for text in long], labels, ITEMS, ids=MARKUP)
    with served(project) as server:
        for settings in ({"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}):
            page = visit(server.link, **settings)
            if not project.answers.count:  # once someone has a name, the page asks for one
                page.get_by_role("button", name="Add your name").click()
            type_into_dialog(page, MARKUP[0])
            expect(page.locator("#person")).to_have_text(MARKUP[0])
            expect(page.locator("dialog")).to_have_count(0)
            assert question_on(page)[1] == list(labels)
            page.keyboard.press("1")
            expect(page.locator(".actions .yes")).to_contain_text("More labels")  # Enter says no to nothing unseen
            while "More labels" in page.locator(".actions .yes").inner_text():
                page.keyboard.press("Enter")
            answer(page, "Enter")
            saved(page)
            views = {"a": ".question", "/": ".options", "?": ".keys", "b": ".entry", "p": ".totals", "l": ".labels"}
            for key, content in views.items():
                page.keyboard.press(key)
                expect(page.locator(content).first).to_be_visible()
                expect(page.locator("main")).to_contain_text(MARKUP[0])
                expect(page.locator("body :is(script, b:not(.band b), img:not(h1 img))")).to_have_count(0)
                check_looks(page)
                page.keyboard.press("Escape")
