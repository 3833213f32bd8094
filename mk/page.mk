# Builds the HTML page into txreport.

PAGE := postproc/html/page

$(BUILD)/generated/page.inc: mk/page.awk $(wildcard $(PAGE)/*)
	@mkdir -p $(@D)
	@awk -v folder=$(PAGE) -f mk/page.awk $(PAGE)/page.html | sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' > $@
	@grep -q '</html>' $@

$(BUILD)/obj/postproc/html/html.o: $(BUILD)/generated/page.inc
