/* The API's waits that are too long for tests/api. api_waits.mjs has the steps. */
#include "tests/support/scenario.h"

#include <unistd.h>

#define SCRIPT "tests/labs/api_waits.mjs"

enum { STALL_SECONDS = 300 };

TestSuite(api_waits, .init = harness_setup, .fini = harness_teardown, .timeout = 2 * STALL_SECONDS);

Test(api_waits, a_silent_body_is_refused_and_a_slow_one_is_not)
{
    use_node();
    struct child child = start("node", source_path(SCRIPT), criterion_current_test->name);
    cr_assert_eq(sleep(STALL_SECONDS), 0); /* longer than finish() waits */
    assert_prints(finish(child), "scenario done\n");
}

Test(api_waits, the_end_cuts_off_a_request_that_goes_on)
{
    run_scenario(SCRIPT);
}
