/* The browser template, with real Chromium, noVNC and Playwright. browser.mjs has the steps. */
#include "tests/named/support.h"
#include "tests/s3/support.h"
#include "tests/support/scenario.h"

#define SCRIPT "tests/labs/browser.mjs"

LAB_SUITE(browser);

Test(browser, a_login_survives_destroy_through_minio)
{
    start_minio();
    run_scenario(SCRIPT);
}

Test(browser, the_mcp_tools_drive_it_behind_the_allow_list)
{
    run_scenario(SCRIPT);
}

Test(browser, a_person_takes_over_through_the_gateway)
{
    run_scenario(SCRIPT);
}

Test(browser, each_process_comes_back_after_a_crash)
{
    run_scenario(SCRIPT);
}

Test(browser, a_tool_fails_if_chromium_stays_away)
{
    run_scenario(SCRIPT);
}

Test(browser, five_crashes_or_the_services_own_end_the_sandbox)
{
    run_scenario(SCRIPT);
}

Test(browser, a_stored_profile_opens_and_is_closed_at_expiry)
{
    run_scenario(SCRIPT);
}

static struct result start_browser(const char *option)
{
    return cordon("start", "lab", "--reset", "--template", "browser", "--state",
                  format("profile=%s", scratch("profile.tar")), option);
}

/* `damage` runs in a copy of the sample. */
static void assert_refused(const char *damage, const char *cause)
{
    assert_ok(shell(format("rm -rf p; cp -r %s p; cd p; mkdir -p chromium/Default; %s;"
                           "tar -cf ../../profile.tar .; cp ../../profile.tar ../before.tar",
                           source_path("tests/labs/samples/profile-1"), damage)));
    assert_fails(start_browser(NULL), 1, cause);
    assert_ok(host("cmp", scratch("profile.tar"), "before.tar"));
}

Test(browser, a_damaged_profile_is_named_and_kept)
{
    assert_refused("truncate -s 20 browser.json", "left as it is: browser.json");
    assert_refused("sed -i s/1024x768/8193x768/ browser.json", "\"screen\" must be a size");
    assert_refused("sed -i 's/\": 1,/\": 2,/' browser.json", "a newer cordon made this profile");
    assert_refused("rm browser.json", "no browser.json");
    assert_refused("echo '{' >chromium/Default/Preferences", "Default/Preferences");
    assert_refused("truncate -s 67108865 chromium/Default/Preferences", "over 64 MiB");
    assert_refused("seq 9999 >chromium/Default/Cookies", "Cookies: file is not a database");
    assert_refused("printf 9999.0.0.0 >'chromium/Last Version'", "Chromium 9999 last used");
    assert_ok(shell("truncate -s 700 ../profile.tar; cp ../profile.tar before.tar"));
    assert_fails(start_browser(NULL), 1, "profile.tar");
    assert_ok(host("cmp", scratch("profile.tar"), "before.tar"));
    assert_text(field(cordon("recover", "--json").out, "recovered"), "0");
}

Test(browser, a_bad_setting_or_the_hosts_network_stops_the_start)
{
    assert_fails(start_browser("--env=BROWSER_TIME_ZONE=Mars/Olympus"), 1, "such as Asia/Shanghai");
    assert_fails(start_browser("--env=BROWSER_SCREEN=319x600"), 1, "sides of 320 to 8192");
    assert_fails(start_browser(format("--env=BROWSER_USER_AGENT=%0513d", 0)), 1, "up to 512");
    assert_fails(start_browser("--env=BROWSER_LANGUAGE=Chinese"), 1, "such as zh-CN");
    assert_fails(start_browser("--env=BROWSER_USER_AGENT=a\nb"), 1, "one line");
    assert_fails(start_browser("--network"), 2, "every local user");
    cr_assert(!exists(scratch("profile.tar")));
}

Test(browser, a_state_of_another_name_needs_a_profile_beside_it)
{
    const char *other = format("--state=ada=%s", scratch("ada.tar"));
    assert_fails(cordon("start", "lab", "--template", "browser", other), 1,
                 "must be called profile");
    cr_assert(!exists(scratch("ada.tar")));
    assert_ok(start_browser(other));
    assert_ok(cordon("stop", "lab"));
    assert_ok(host("tar", "-tf", scratch("profile.tar"), "browser.json"));
    cr_assert(exists(scratch("ada.tar")));
}
