import pytest

from tests.support.calls import finished, requested, shell

REWRITE = "path = 'src/a.py'\ntext = open(path).read()\nopen(path, 'w').write(text.replace('a', 'b'))"


@pytest.mark.parametrize(
    ("command", "kind", "paths", "writes"),
    [
        ("cd src && cat ../a.py b.py", "read", "a.py src/b.py", ""),
        ("(cd src; cat a.py); cat b.py", "read", "src/a.py b.py", ""),
        ("cd $SOMEWHERE && cat a.py", "read", "", ""),
        ('D=/srv; cat "$D/a b"x', "read", None, ""),
        ("grep -rn -A 3 --include '*.py' total src 2>/dev/null | head -n 5", "search", "src", ""),
        ("grep -nC 5 'def total(self):' a.py", "search", "a.py", ""),
        ("grep -rnA 2 -iB 1 total src", "search", "src", ""),
        ("grep -nC5 total a.py", "search", "a.py", ""),
        ("grep -rne total -e sum src", "search", "src", ""),
        ("grep -e -nC a.py", "search", "a.py", ""),
        ("rg -it py total src", "search", "src", ""),
        ("rg -tc total src", "search", "src", ""),
        ("tail -qn 50 a.log", "read", "a.log", ""),
        ("sort -nrk 2 a.txt", "read", "a.txt", ""),
        ("xxd -ps a.bin", "read", "a.bin", ""),
        ("sed -i -Ee 's/a/b/' -e 's/c/d/' a.py", "edit", "a.py", "a.py"),
        ("sed -ie -e 's/a/b/' a.py", "edit", "a.py", "a.py"),
        ("perl -i -pe 's/a/b/' a.py", "edit", "a.py", "a.py"),
        ("find src -name '*.py' | xargs grep -l total", "search", "src", ""),
        ("echo $(cat VERSION)", "read", "VERSION", ""),
        ("git -C lib diff -- a.py", "read", "lib/a.py", ""),
        ("cat > a.py <<'EOF'\nrm b.py\nEOF", "edit", "a.py", "a.py"),
        ("cat <<EOF >> a.py\r\nrm b.py\r\nEOF\r\n", "edit", "a.py", "a.py"),
        ("cat <<'EOF' > a.py\nrm b.py", "edit", "a.py", "a.py"),
        ("cd src && echo x | sudo tee -a a.conf >/dev/null", "edit", "src/a.conf", "src/a.conf"),
        ("sed -i '' -e 's/a/b/' a.py", "edit", "a.py", "a.py"),
        ("perl -pi -e 's/a/b/' a.py", "edit", "a.py", "a.py"),
        ("cp a.py b.py lib/", "edit", "a.py b.py lib/a.py lib/b.py", "lib/a.py lib/b.py"),
        ("mv a.py b.py", "edit", "a.py b.py", "a.py b.py"),
        ("git checkout src/a.py", "edit", "src/a.py", "src/a.py"),
        ("git checkout -b fix", "run", "", ""),
        ("git apply <<EOF\n--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a\n+b\nEOF", "edit", "x.py", "x.py"),
        (f"python - <<EOF 2>&1 | tail\n{REWRITE}\nEOF", "edit", "src/a.py", "src/a.py"),
        (f"cat > fix.py <<EOF\n{REWRITE}\nEOF\npython fix.py", "edit", "fix.py src/a.py", "fix.py src/a.py"),
        ('python -c "print(\'open(p, \\"w\\").write(x)\', 1 << 2)"', "run", "", ""),
        ("bash -lc 'cd lib && rm a.py'", "edit", "lib/a.py", "lib/a.py"),
        ("curl -s -o page.html https://example.com", "network", "page.html", "page.html"),
        ("for f in logs/*; do cat $f; done", "read", "logs/*", ""),
        ("grep -c x a.py > count", "search", "a.py count", "count"),
        ("python -c \"print(open('a.py').read())\"", "run", "a.py", ""),
        ("black src", "edit", "", ""),
        ("pip install -e .", "run", "", ""),
        ("make clean", "run", "", ""),
        ("npm run dev", "run", "", ""),
        ("pytest --version", "run", "", ""),
    ],
)
def test_kind_and_paths(command, kind, paths, writes):
    facts = shell(command)
    assert facts.kind == kind
    assert facts.paths == (tuple(paths.split()) if paths is not None else ("/srv/a bx",))
    assert facts.writes == tuple(writes.split())
    assert facts.changed == (kind == "edit")


@pytest.mark.parametrize(
    ("command", "check"),
    [
        ("pytest -q", "pytest"),
        ("cd /repo && CI=1 timeout 60 python3 -m pytest -x --tb short ./tests/db 2>&1 | tail -20", "pytest tests/db"),
        ("uv run --with numpy pytest -k slow", "pytest -k slow"),
        ("env A=1 .venv/bin/python -W ignore -m unittest -v", "unittest"),
        ("npx jest --verbose cart", "jest cart"),
        ("npm run test:unit", "npm run test:unit"),
        ("cargo test -- --nocapture", "cargo test"),
        ("go test -v ./...", "go test ./..."),
        ("./mvnw -B verify", "mvn verify"),
        ("./gradlew test", "gradle test"),
        ("cargo fmt --check", "cargo fmt --check"),
        ("yarn workspace web test", "yarn workspace web test"),
        ("docker compose exec web pytest -q", "docker compose exec web pytest"),
        ("make && ctest", "ctest"),
        ("bin/test core", "bin/test core"),
        ("python manage.py test shop", "manage.py test shop"),
        ("./tests/runtests.py -v 2 admin", "tests/runtests.py admin"),
    ],
)
def test_checks_are_named_by_program_and_targets(command, check):
    facts = shell(command)
    assert (facts.kind, facts.check, facts.script) == ("check", check, None)


def test_long_checks_are_short_and_stay_different():
    one, other = (shell("pytest " + "tests/a.py " * 30 + last).check for last in "xy")
    assert one != other
    assert len(one) < 120


def test_a_script_is_a_check_only_if_the_call_wrote_it():
    facts = shell("cd app && python3 repro.py 3")
    assert (facts.kind, facts.script, facts.check) == ("run", "app/repro.py", "python repro.py 3")
    assert shell("echo 'print(1)' > repro.py; python repro.py").kind == "check"


def test_one_command_edits_and_checks():
    facts = shell("sed -i s/a/b/ a.py && pytest", "1 failed in 0.1s", 1)
    assert (facts.kind, facts.changed, facts.check, facts.failing) == ("check", True, "pytest", 1)
    assert not shell("sed -i s/a/b/ a.py && pytest", "sed: can't read a.py: No such file or directory", 2).changed
    assert not shell("pytest && sed -i s/a/b/ a.py", "1 failed in 0.1s", 1).changed


@pytest.mark.parametrize("command", ["pytest > out.log", "pytest | tee out.log"])
def test_saving_a_report_is_no_edit(command):
    facts = shell(command)
    assert (facts.writes, facts.changed) == (("out.log",), False)


def test_argv_lists_and_working_folders():
    facts = requested("shell", {"command": ["zsh", "-lc", "cat a.py"], "workdir": "/repo"})
    assert (facts.paths, facts.label) == (("/repo/a.py",), "cat a.py")
    assert requested("shell", {"command": ["rm", "a; b"]}).deletes == ("a; b",)
    assert finished("exec_command", '{"cmd": "ls lib"}').paths == ("lib",)


def test_deletes_keep_the_home_folder_and_leave_out_unknown_paths():
    facts = shell('rm -rf build ~/a "$HOME/b" ${HOME}/../c $OUT/d; find /srv -name "*.log" -delete')
    assert facts.deletes == ("build", "~/a", "~/b", "~/../c", "/srv/*.log")


@pytest.mark.parametrize(
    ("command", "output", "lines"),
    [
        ("sed -n '10,12p' a.py", "a\nb\nc\n", (10, 12)),
        ("sed -n '10,90p' a.py", "a\nb\n", (10, 11)),
        ("head -n 30 a.py | tail -n +29", "a\nb\n", (29, 30)),
        ("head -2 a.py", "7: a\n8: b\n", (1, 2)),
        ("cat a.py", "a\nb", (1, 2)),
        ("nl -ba a.py | tail -n 2", "    41\ta\n    42\tb\n", (41, 42)),
        ("nl -ba a.py | sed -n '1p;90p'", "     1\ta\n    90\tb\n", None),
        ("tail -n 2 a.py", "a\nb\n", None),
        ("cat a.py b.py", "a\nb\n", None),
    ],
)
def test_lines_shown(command, output, lines):
    assert shell(command, output).lines == lines


def test_sleeps_add_up():
    assert shell("sleep 1m; gh run view 4; sleep 0.5").waits == 60.5


def test_a_substitution_undoes_its_reverse():
    there, back = shell("sed -i 's/a < b/a <= b/' a.py"), shell("sed -i 's/a <= b/a < b/' a.py")
    assert there.edit == back.undoes != back.edit
    assert shell("echo $RANDOM > a.txt").edit is None
