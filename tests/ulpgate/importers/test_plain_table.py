import pytest

from ulpgate.errors import InputError


def figures(upload):
    return {r.case: [(m.name, m.value, m.better) for m in r.metrics] for r in upload.results}


def test_rows_of_one_name_are_the_metrics_of_one_case(read):
    table = "Name,Metric,Value,Unit,Better\nunet,latency,4,ms,\nunet,top1,71.5,%,Higher\n"
    assert figures(read(table)) == {"unet": [("latency", 0.004, "lower"), ("top1", 71.5, "higher")]}


def test_rows_that_differ_in_another_column_stay_apart(read):
    upload = read("name,batch,value,unit\nunet,1,4,s\nunet,8,20,s\n")
    assert figures(upload) == {"unet": [("value", 4, "lower")], "unet#2": [("value", 20, "lower")]}


@pytest.mark.parametrize(
    "table",
    [
        "Nightly\n\nunit;name;value\nms;unet;4,5\n",
        "name,value,unit\nunet,4.5,ms\nTotal,4.5,\n",
        "name\tvalue\tunit\nunet\t4.5\tms\n",
        "| name | value | unit |\n|---|--:|:-:|\n| unet | 4.5 | ms |\n",
    ],
)
def test_a_table_as_people_save_it(read, table):
    assert figures(read(table)) == {"unet": [("value", 0.0045, "lower")]}


@pytest.mark.parametrize("value", ["", "n/a", "0", "-1", "nan"])
def test_a_run_with_no_time_is_an_error(only, value):
    assert only(f"name,value,unit\nunet,{value},ms\n").outcome == "error"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (",4,ms,", "name is empty"),
        ("a,4,ms,up", "better must be"),
        ('a,"1,250",ms,', "may be 1250"),
    ],
)
def test_a_bad_row_is_named(read, row, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read(f"name,value,unit,better\n{row}\n")


@pytest.mark.parametrize("unit", ["ms.", "\uff4d\uff53"])
def test_a_row_as_it_is_typed_or_pasted(only, unit):
    result = only(f"name,value,unit\nwee\xa0net,4,{unit}\n")
    assert (result.case, result.metrics[0].value) == ("wee net", 0.004)
