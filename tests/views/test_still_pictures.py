"""The static display of a DAG, a run, a store and any plain graph."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import sample_dags

import taskflow_lab as lab
from taskflow_lab.views.display import graph_html


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.drawn = set(), "", []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            kind, _, data = dict(attributes)["src"].partition(",")
            assert kind == "data:image/svg+xml;base64"
            picture = ElementTree.fromstring(base64.b64decode(data))
            self.drawn += [text.text for text in picture.findall(".//{*}text") if text.text]

    def handle_data(self, data):
        self.text += data + "|"


def shown(thing):
    return Page(thing._repr_mimebundle_()["text/html"])


def test_a_dag_is_a_picture():
    assert shown(sample_dags.etl()).drawn == [
        "extract",
        "@task",
        "transform",
        "@task",
        "load",
        "@task",
        "x",
        "y",
    ]


def test_a_run_shows_states_causes_output_and_errors():
    page = shown(sample_dags.everything().test())
    assert {"✓ success", "↷ skipped", "⊘ upstream_failed", "few rows", "ingest"} <= set(page.drawn)
    for text in ("the branch choose did not choose it", "reading a.csv", 'raise ValueError("no header")'):
        assert text in page.text


def test_a_run_is_listed_in_the_order_it_ran_with_no_empty_column():
    with lab.DAG("d") as dag:
        lab.EmptyOperator(task_id="late") << lab.EmptyOperator(task_id="early")
    assert shown(dag.test()).text.endswith("|task|state|try|early|✓\xa0success|1|late|✓\xa0success|1|")


def test_a_store_is_a_table():
    assert "|load|-1|return_value|50|2|" in shown(sample_dags.etl().test().xcom).text
    assert "nothing has been pushed" in shown(lab.XComStore()).text


def test_markup_stays_text():
    run = sample_dags.full_of_markup().test()
    harmless = {"p", "strong", "em", "code", "pre", "img", "div", "table", "thead", "tbody", "tr", "th", "td"}
    for thing in (run, run.xcom):
        assert shown(thing).tags <= harmless
        assert sample_dags.MARKUP in shown(thing).text
    assert {"<b>Ж</b>", '<i>"я"</i>', "задача"} <= set(shown(run.dag).drawn)


def test_a_large_run_stays_small_and_shows_its_failure():
    run = sample_dags.fan(3_000).test(supply={"part_2900": ValueError("late")})
    html = run._repr_mimebundle_()["text/html"]
    assert len(html) < 100_000
    assert "part_2900" in html
    assert "2,802 more" in html


def test_any_plain_graph_can_be_drawn():
    page = Page(
        graph_html(["a", "b\x00"], [("a", "b\x00"), ("a", "a"), ("a", "<c>")], {"a": "success"}, "Yours")
    )
    assert page.drawn == ["a", "✓ success", "b\ufffd", "<c>"]
    assert "Yours" in page.text
    assert "no tasks" in graph_html([], [])
