"""Each form that `parameter_file` takes, and what is wrong with a broken one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.model.problems import Position
from bridge.parameter_files.formats import FORMATS, PLAIN_FORMATS, file_name, render_parameters
from bridge.parameter_files.git_sync import render_deployment_file
from bridge.parameter_files.reading import ParameterFileReader
from bridge.parameter_files.samconfig import SamDeployment, render_samconfig

FORMS = {
    "cli.json": '[\n{"ParameterKey": "A", "ParameterValue": "x é"},\n{"ParameterKey": "B", "ParameterValue": 12}]',
    "deploy.json": '[\n\t"A=x é",\n\t"B=12"]',
    "pipeline.json": '{"Parameters": {\n"A": "x é",\n"B": 12}, "Tags": {"Team": "a"}}',
    "rain.yaml": "Parameters:\n  A: x é\n  B: 12\n",
    "dev.sam.yaml": "# dev\nA: '\"x é\"'\nB: 12\n",
    "flat.json": '{\n"A": "x é",\n"B": 12}',
    "flat.yml": "---\nA: x é\nB: 12\n",
    "flat.toml": '\nA = "x é"\nB = 12\n',
    "dev.env": '# dev\nexport A="x é" # why\nB = 12 # twelve\n\n',
    "dev.properties": "; dev\nA=x é\nB='12'\n",
    "dev.txt": "\nParameterKey=A,ParameterValue=x é\nParameterKey=B,ParameterValue=12\n",
    "snake.yaml": "\n- {parameter_key: A, parameter_value: x é}\n- {parameter_key: B, parameter_value: 12}\n",
    "sync.yaml": "parameters:\n  A: x é\n  B: 12\ntemplate-file-path: t.yaml\ntags: {}\n",
    "samconfig.toml": '[dev.deploy.parameters]\nparameter_overrides = """A="x é" \\\n  B=12"""\n',
    "config.yaml": 'dev: {global: {parameters: {parameter_overrides: [\n  A="x é",\n  {B: 12}]}}}\n',
}
SECTION = "[dev.deploy.parameters]\nparameter_overrides = "


def read(folder, *names):
    return ParameterFileReader().read([folder / name for name in names], "dev", Position(folder / "params.yaml", 7))


def texts(files):
    assert (files.problems, [each.fault for each in files.settings.values() if each.fault]) == ((), [])
    return {name: each.text for name, each in files.settings.items()}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_values_and_lines_however_it_is_saved(project, name):
    data = FORMS[name].encode()
    for saved in (data, b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")):
        project.write(name, saved)
        files = read(project.folder, name)
        assert texts(files) == {"A": "x é", "B": "12"}
        assert [each.at.line for each in files.settings.values()] == [2, 3]


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("a.yaml", "A: 012\nB: yes\nC: 1.10\nD: [a, 1]\nE: ${env}", ["012", "yes", "1.10", "a,1", "${env}"]),
        ("a.json", '{"A": true, "B": []}', ["true", ""]),
        ("a.env", 'A=\nB=#fff\nC= # none\nD=a=b\nE="a \\"b\\" # c\\n"', ["", "#fff", "", "a=b", 'a "b" # c\\n']),
        ("a.env", 'A=a b "c" d=e,f\\g\nB=x\nB=x', ['a b "c" d=e,f\\g', "x"]),
        ("a.json", "[]", []),
        ("a.yaml", "# none yet", []),
    ],
)
def test_values_stay_as_typed(project, name, text, values):
    project.write(name, text.encode())
    assert list(texts(read(project.folder, name)).values()) == values


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.json", '[\n"A=1",\n]', "3: not valid JSON: expected a value"),
        ("a.json", "\n", "1: the parameter file is empty"),
        ("a.json", '["A=1",\n"A=2"]', "2: A is given twice"),
        ("a.json", '["A=1",\n{"Key": "B"}]', "2: this item names no parameter"),
        ("a.json", '{\n"A": null}', "2: A has no text for a value"),
        ("a.json", '[\n{"ParameterKey": "A", "UsePreviousValue": true}, "A="]', "2: A is given twice"),
        ("a.yaml", "A: 1\nA: 2", "2: A is given twice"),
        ("a.yaml", "A: 1\nB: !Ref A", "2: B has no text for a value"),
        ("a.yaml", "words", "1: this is not a parameter file"),
        ("a.yaml", "Parameters: {}\nResources: {}", "2: a parameter file with Parameters, Tags or StackPolicy cannot"),
        ("a.yaml", "template-file-path: t\nParameters: {A: b}", "2: a deployment file takes `parameters`, in lower"),
        ("a.yaml", "template-file-path: t\nparamters: {A: b}", "2: a deployment file takes `parameters`, in lower"),
        ("a.yaml", "A: 1\nB: *hunter2", "2: the alias names no finished anchor"),
        ("a.txt", "ParameterKey=A,ParameterValue=x,UsePreviousValue=false", "1: A has a comma, a quote or a backslash"),
        ("a.txt", "ParameterKey=A,ParameterValue=a\\,b", "1: A has a comma, a quote or a backslash"),
        ("a.env", "A=hunter2 \\\nB=y", "1: A ends in a backslash"),
        ("a.env", "A=1\nhunter2", "2: this line is not Name=value"),
        ("a.env", 'A=1\nB="hunter2', "2: B has a quote that does not end with its value"),
        ("a.env", "A=1 B=hunter2", "1: A shares its line with another name"),
        ("a.env", 'A=1 B="hunter2 x"', "1: A shares its line with another name"),
        ("a.sam.yaml", "A: 1\nB: true", "2: B is not in quotes, so SAM CLI respells it"),
        ("samconfig.toml", "[default.deploy.parameters]\na = 1", "1: there is no section dev with deploy or global"),
        ("samconfig.toml", SECTION + "'A=x hunter2'", "2: SAM CLI would drop the text of this parameter override"),
        ("samconfig.toml", SECTION + "['A=x',\n'B=']", "3: SAM CLI would drop the text of this parameter override"),
        ("samconfig.toml", SECTION + "'''\nA=x\n B=y'''", "3: A runs on past a line break or a tab"),
        ("samconfig.toml", SECTION + "'file://none.yaml'", "2: cannot read "),
        ("samconfig.toml", SECTION + "'file://a.json'", "2: SAM CLI reads only .toml, .yaml and .yml files"),
        ("a.toml", "'$include' = 'file://a.toml'", "1: file:// items lead in a circle"),
    ],
)
def test_a_fault_has_its_file_and_line_and_shows_no_value(project, name, text, said):
    project.write(name, text.encode())
    files = read(project.folder, name)
    (problem,) = [*files.problems, *(each.fault for each in files.settings.values() if each.fault)]
    assert (problem.at.file.name, f"{problem.at.line}: {problem.message}"[: len(said)]) == (name, said)
    assert problem.fix and "hunter2" not in str(problem)


def test_a_list_applies_in_order(project):
    project.write("a.json", '{"Parameters": {"A": "1", "B": "1"}, "Tags": {"X": "1", "Y": "1"}}')
    project.write("b.json", '{"Parameters": {"B": "2", "C": "2"}, "Tags": {"Y": 2}}')
    project.write("c.env", "C=3")
    files = read(project.folder, "a.json", "b.json", "c.env")
    assert texts(files) == {"A": "1", "B": "2", "C": "3"}
    assert (files.carried("codepipeline"), files.carried("gitsync")) == ({"Tags": {"X": "1", "Y": "2"}}, {})


def rendered(parameters, format, folder):
    if format in PLAIN_FORMATS:
        return render_parameters(parameters, format)
    if format == "gitsync":
        return render_deployment_file(parameters, {}, template="t.yaml", stack_name="app", region="us-east-1")
    deployment = SamDeployment(
        section="dev", stack_name="app", region="us-east-1", template=folder / "t", capabilities=[], has_images=False
    )
    return render_samconfig(parameters, {}, deployment)


@given(
    format=st.sampled_from(FORMATS),
    parameters=st.dictionaries(
        st.from_regex(r"[A-Za-z0-9]{1,12}", fullmatch=True), st.text() | st.text("\\\"' x=\n"), max_size=4
    ),
)
def test_what_is_written_reads_back(tmp_path_factory, format, parameters):
    folder = tmp_path_factory.getbasetemp()
    (folder / file_name(format)).write_text(rendered(parameters, format, folder).decode("ascii"))
    assert texts(read(folder, file_name(format))) == parameters
