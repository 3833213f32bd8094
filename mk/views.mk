# Builds the HTML page into txreport, lints and times it, and names what the tests of the page and the exports need.

PAGE := postproc/html/page

TEST_PACKAGES += chromium
TEST_PACKAGES += chromium-driver
TEST_PACKAGES += fonts-dejavu-core
TEST_PACKAGES += golang-github-google-pprof-dev
TEST_PACKAGES += golang-go
TEST_PACKAGES += python3-selenium
LINT_PACKAGES += eslint

$(BUILD)/generated/page.inc: mk/page.awk $(wildcard $(PAGE)/*)
	@mkdir -p $(@D)
	@awk -v folder=$(PAGE) -f mk/page.awk $(PAGE)/page.html | sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' > $@
	@grep -q '</html>' $@

$(BUILD)/obj/postproc/html/html.o $(BUILD)/obj/lint/postproc/html/html.c.ok: $(BUILD)/generated/page.inc

.PHONY: lint-page bench-page

lint-scripts: lint-page

# Debian's eslint keeps its modules where only Debian's own node looks.
lint-page:
	@NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix --max-warnings 0 --report-unused-disable-directives $(PAGE)

# How long the page of a million samples takes to open.
bench-page: test-packages
	@$(MAKE) --silent all
	@/usr/bin/python3 -B tests/bench/page.py
