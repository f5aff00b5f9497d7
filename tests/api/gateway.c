/* The gateway, and cordon open. The two scripts have the steps. */
#include "tests/support/scenario.h"

SUITE(gateway);

Test(gateway, get_host_works_with_the_traffic_token)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, each_engine_leads_to_a_port)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, a_sandbox_sees_no_token_and_sets_no_cookie_but_its_own)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, too_many_cookies_are_shed)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, few_idle_connections_are_kept)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, a_link_opens_one_port_of_one_sandbox_until_it_expires)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, a_login_lasts_twelve_hours_or_as_long_as_its_link)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, a_name_that_is_no_label_gets_an_id_that_is)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, no_port_leads_out_of_the_sandbox)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, messages_count_as_activity_and_pings_do_not)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, auto_resume_is_for_visits_and_calls_alone)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, open_finds_the_server_and_links_outlast_it)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, one_sandbox_cannot_take_the_whole_gateway)
{
    run_scenario("tests/api/gateway.mjs");
}

Test(gateway, a_page_reaches_no_other_sandbox_and_each_failure_says_why)
{
    run_scenario("tests/api/gateway_browser.mjs");
}

Test(gateway, the_same_holds_under_a_domain_over_tls)
{
    run_scenario("tests/api/gateway_browser.mjs");
}

Test(gateway, no_page_reaches_another_under_a_domain_without_tls)
{
    run_scenario("tests/api/gateway_browser.mjs");
}
