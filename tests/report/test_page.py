import ast
import re

import pandas as pd

from speechprobe.bibliography import WORKS, cited_in
from speechprobe.report import canvas
from speechprobe.report.page import Table, write_page
from tests.support.browser import PHONE, browser_page, overflowing
from tests.support.builders import ROOT

LONG = "logit~frequency*predictability+(1+frequency|participant)+(1|item)"
TEMPLATE = """{% extends "base.html" %}{% block title %}{{ long }}{% endblock %}{% block body %}
{% from "parts.html" import figure, table with context %}
<h2>{{ long }}</h2><section class="finding"><h3>{{ long }}</h3><p>{{ long }}</p></section>
<ul><li><code>{{ long }}</code></li></ul>{{ figure("wide") }}{{ table("wide") }}
<details open><summary>{{ long }}</summary><h4>{{ long }}</h4>
<div class="cards"><div class="card"><strong>{{ long }}</strong></div></div></details>
<p>We follow Holm (1979), and LEACE (Belrose et al., 2023).</p>{% endblock %}"""


def test_a_page_fits_a_phone_and_lists_what_it_cites(tmp_path):
    (template := tmp_path / "page.html").write_text(TEMPLATE)
    picture = canvas.save(canvas.panels(["a", "b"])[0], tmp_path / "figures", "wide", LONG)
    table = Table("wide", LONG, pd.DataFrame([[LONG] * 9]).rename(columns=str))
    files = write_page(template, tmp_path, [table], [picture], long=LONG)
    assert {*files, template} == {file for file in tmp_path.rglob("*") if file.is_file()}
    with browser_page(PHONE) as page:
        page.goto(files[0].as_uri())
        assert overflowing(page) == []
        listed = page.locator(".references li").all_inner_texts()
    assert listed == [WORKS["Belrose et al.", "2023"], WORKS["Holm", "1979"]]


def test_a_column_of_intervals_is_of_numbers_whatever_their_sign():
    cells = pd.DataFrame({"interval": ["[-0.2, 0.1]", "[0.1, 0.3]", ""], "term": ["-", "a", "1"]})
    assert Table("t", "", cells).numeric == [True, False]


def test_every_citation_has_its_work_and_every_work_is_cited():
    files = [f for name in ("recipes", "report") for f in ROOT.glob(f"speechprobe/{name}/**/*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8"))))
    texts = [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    assert cited_in("\n".join(texts)) == list(WORKS.values())
    citations = re.findall(r".{0,40}?[a-z.](?:, | \()(?:19|20)\d\d\b", "\n".join(texts))
    assert len(citations) >= len(WORKS) - 1
    assert [citation for citation in citations if not cited_in(citation)] == []
