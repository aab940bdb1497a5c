"""In a table to predict on, answers line up with the rows."""

import polars as pl
import pytest

from ssplib import InputError, read_log, read_observations
from ssplib.files.requests import read_requests

pytestmark = pytest.mark.filterwarnings("ignore::ssplib.errors.Note")
TRAINING = pl.DataFrame({"x": [1.5, 2.5], "s->t": 1})


@pytest.fixture(params=["routes", "sets"])
def context(request):
    is_routes = request.param == "routes"
    log = (
        read_observations(TRAINING)
        if is_routes
        else read_log({"x": [1.5, 2.5], "action": [0, 1], "reward": 1})
    )
    return lambda path: read_requests(path, log.schema).X


@pytest.mark.parametrize(
    "text", ["x,y\n1.5,a\n,\n2,b\n", "x;y\r\n1;a\r\n ; \r\n2;b", "x\n1\n\n2\n", "\nx\n\n2\n"]
)
def test_an_empty_row_above_data_is_refused(context, write, text):
    with pytest.raises(InputError, match=r"line 3 is empty.*write NA"):
        context(write(text))


def test_so_is_one_in_a_workbook(context, tmp_path):
    pl.DataFrame({"x": [1, None, 2]}).write_excel(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="row 3 is empty"):
        context(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('x\r\n1\r\n""\r\n2\r\n""\r\n', [1, None, 2, None]),
        ("x,y\n1,a\nNA,\n2,b\n", [1, None, 2]),
        ('x,y\n\n1,"a\n\nb"\n\n2,b\n,\n,\n', [1, 2]),
        ("x\n1\n2\n\n", [1, 2]),
    ],
)
def test_rows_that_leave_no_doubt(context, write, text, values):
    assert context(write(text))["x"].to_list() == values
