"""The demo's report on A4, as Chromium and Firefox print it."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.firefox import firefox_in

pytestmark = [
    pytest.mark.skipif(not shutil.which("pdftohtml"), reason="poppler-utils is absent"),
    pytest.mark.usefixtures("report"),
]

_ZOOM = 3  # pdftohtml gives sizes as whole numbers


@pytest.fixture(scope="session")
def report(demo):
    return (demo.root / "reports" / "scorecard.html").as_uri()


@pytest.fixture(scope="module")
def firefox(report, tmp_path_factory):
    with firefox_in(tmp_path_factory.mktemp("firefox")) as firefox:
        firefox.goto(report)
        yield firefox


@pytest.fixture(scope="module")
def tab(report, browser):
    tab = browser.new_page()
    tab.goto(report)
    return tab


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def paper(request, tab, tmp_path_factory):
    """For each sheet, its pieces of text from the top down, each with its size in points."""
    path = tmp_path_factory.mktemp("paper") / "report.pdf"
    is_chromium = request.param == "chromium"
    path.write_bytes(
        tab.pdf(format="A4") if is_chromium else request.getfixturevalue("firefox").pdf()
    )
    command = ["pdftohtml", "-xml", "-stdout", "-i", "-zoom", str(_ZOOM), path]
    root = ElementTree.fromstring(subprocess.run(command, capture_output=True, check=True).stdout)
    sizes = {font.get("id"): int(font.get("size")) / _ZOOM for font in root.iter("fontspec")}
    return [
        [("".join(each.itertext()), sizes[each.get("font")]) for each in sheet.iter("text")]
        for sheet in root.iter("page")
    ]


def letters(text):
    return re.sub(
        r"[^a-z0-9]", "", text.lower().replace("ﬁ", "fi").replace("ﬂ", "fl").replace("ﬀ", "ff")
    )


def sheets(paper):
    return [letters("".join(text for text, _ in sheet)) for sheet in paper]


def test_all_that_is_folded_is_printed(paper, tab):
    folded = tab.locator("details:not([open]) :is(.runs th code, .line b, tbody th)")
    texts = [letters(each) for each in folded.all_text_contents()]
    printed = "".join(sheets(paper))
    assert len(texts) > 50
    assert [text for text in texts if text not in printed] == []


def test_no_text_is_smaller_than_nine_points(paper):
    assert [each for sheet in paper for each in sheet if each[1] < 9 and each[0].strip()] == []


def test_a_heading_is_on_the_sheet_of_its_table(paper, tab):
    # Each heading, and the first word of the first row under it.
    openings = tab.evaluate("""() => {
        document.querySelectorAll('summary a, svg').forEach(each => each.remove());
        const all = selector => [...document.querySelectorAll(selector)];
        const rows = all('tbody tr, li, .line:not(.head), .empty, figure, article .faint');
        const after = Node.DOCUMENT_POSITION_FOLLOWING;
        return all('h2, h3, h4, summary').map(heading => {
            const row = rows.find(each => heading.compareDocumentPosition(each) === after);
            return [heading.textContent, row.textContent.trim().split(/\\s/)[0]];
        });
    }""")
    tab.reload()
    assert len(openings) > 30
    texts = sheets(paper)
    for heading, row in openings:
        together = re.compile(f"{letters(heading)}.*{letters(row)[:8]}")
        assert any(map(together.search, texts)), heading


def test_firefox_opens_the_fold_that_a_link_points_into(firefox):
    shown = firefox.evaluate("""(async () => {
        const link = document.querySelector('#failures details:not([open]) summary a');
        link.click();
        await new Promise(done => setTimeout(done, 200));
        const marked = document.querySelector(':target .marked');
        return marked.checkVisibility() && marked.getBoundingClientRect().top < innerHeight;
    })()""")
    assert shown is True
