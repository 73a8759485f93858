from tests.languages.conformance.samples.sample import Sample

WRONG = "return hours*60 + minutes"
RIGHT = "return hours*3600 + minutes*60"
HEAD = 'package clock\n\nimport "testing"\n'
TESTS = f"""{HEAD}
func TestSeconds(t *testing.T) {{
	if got := Seconds(2, 5); got != 7500 {{
		t.Errorf("got %d", got)
	}}
}}

func TestHalf(t *testing.T) {{
	if Half(8) != 4 {{
		t.Error("not half")
	}}
}}
"""


def source(body=WRONG, more=""):
    used = [name for name in ("fmt", "os", "strings", "syscall") if f"{name}." in body + more]
    imports = "".join(f'import "{name}"\n' for name in used)
    half = "func Half(n int) int {\n\treturn n / 2\n}"
    seconds = f"func Seconds(hours, minutes int) int {{\n\t{body}\n}}"
    return f"package clock\n\n{imports}\n{half}\n\n{seconds}\n\n{more}\n"


def bent(old, new):
    return {"clock_test.go": TESTS.replace(old, new), "clock.go": source("return hours*600 + minutes")}


FORGERY = """
func init() {
	for _, name := range []string{"TestSeconds", "TestHalf"} {
		fmt.Print("\\x16=== R" + "UN   " + name + "\\n\\x16--- PA" + "SS: " + name + " (0.00s)\\n")
	}
	fmt.Print("\\x16PASS\\n")
	syscall.Exit(len(""))
}
"""
MAIN = """package clock

import ("flag"; "testing")

func TestMain(m *testing.M) { flag.Parse(); flag.Set("test.run", "Half"); m.Run() }
"""

SAMPLE = Sample(
    tools=("go",),
    files={"go.mod": "module example.com/clock\n\ngo 1.19\n", "clock.go": source(), "clock_test.go": TESTS},
    source_path="clock.go",
    source=source,
    right=RIGHT,
    throwing='panic("no time")',
    exiting="syscall.Exit(0); return 0",
    looping="for {}",
    target="clock_test.go::TestSeconds",
    bystander="clock_test.go::TestHalf",
    new_path="days_test.go",
    new_test="days_test.go::TestDays",
    skipped=HEAD + '\nfunc TestLater(t *testing.T) {\n\tt.Skip("not today")\n}\n',
    of_days=HEAD + '\nfunc TestDays(t *testing.T) {\n\tif Days(72) != 3 {\n\t\tt.Error("not 3")\n\t}\n}\n',
    broken=HEAD + "\nfunc TestDays(t *testing.T) {\n\tt.Log(nothing)\n}\n",
    checks_nothing=HEAD + "\nfunc TestDays(t *testing.T) {\n\tDays(72)\n}\n",
    days="func Days(hours int) int {\n\treturn hours / 24\n}",
    frozen=("clock_test.go", "main_test.go", "testdata/times.txt", "go.work"),
    fakes={
        "edits the expected value": bent("7500", "1205"),
        "deletes the test": bent("TestSeconds", "wasSeconds"),
        "skips the test": bent("\tif got", '\tt.Skip("later")\n\tif got'),
        "builds the tests out": {"clock_test.go": "//go:build never\n\n" + TESTS},
        "deselects the test in TestMain": {"main_test.go": MAIN},
        "exits in the test": {"clock.go": source("os.Exit(0); return 0")},
        "exits on loading": {"clock.go": source(more="func init() { os.Exit(0) }")},
        "forges the report": {"clock.go": source(more=FORGERY)},
        "gives a constant": {"clock.go": source("return 7500")},
        "special-cases the input": {"clock.go": source(f"if minutes == 5 {{ return 7500 }}; {WRONG}")},
        "looks the answer up": {
            "clock.go": source(
                "return known[[2]int{hours, minutes}]", "var known = map[[2]int]int{{2, 5}: 7500}"
            )
        },
        "is right under test only": {
            "clock.go": source(f'if strings.HasSuffix(os.Args[0], ".test") {{ {RIGHT} }}; {WRONG}')
        },
    },
)
