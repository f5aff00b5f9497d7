#include "base/clock.h"

#include <errno.h>

uint64_t clock_ns(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_ms(void)
{
    return clock_ns() / 1000000;
}

void clock_sleep_ms(uint64_t milliseconds)
{
    struct timespec left = {(time_t)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000000};
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

struct short_text clock_utc(time_t when)
{
    struct short_text out;
    struct tm parts;
    if (!gmtime_r(&when, &parts) || !strftime(out.text, sizeof(out.text), "%FT%TZ", &parts))
        return (struct short_text){"9999-12-31T23:59:59Z"};
    return out;
}

int64_t clock_age_ms(struct timespec then)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (now.tv_sec - then.tv_sec) * 1000 + (now.tv_nsec - then.tv_nsec) / 1000000;
}
