#include "base/units.h"

#include "base/cleanup.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *names[3];
    uint64_t factor;
};

static const struct unit counts[] = {{{""}, 1}};
static const struct unit sizes[] = {
    {{"B", ""}, 1},
    {{"KiB", "k", "kb"}, KIB},
    {{"MiB", "m", "mb"}, MIB},
    {{"GiB", "g", "gb"}, GIB},
    {{"TiB", "t", "tb"}, 1024 * GIB},
};
static const struct unit durations[] = {
    {{"ms"}, 1}, {{"s", ""}, 1000}, {{"m", "min"}, 60000}, {{"h"}, 3600000}, {{"d"}, 86400000},
};

static uint64_t factor_of(const char *suffix, const struct unit *units, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < COUNT_OF(units[i].names) && units[i].names[n]; n++)
            if (strcasecmp(suffix, units[i].names[n]) == 0)
                return units[i].factor;
    return 0;
}

static int parse(const char *text, const struct unit *units, size_t count, uint64_t *out)
{
    AUTO_FREE char *digits = strndup(text, strspn(text, "0123456789."));
    if (!digits)
        return -ENOMEM;
    const char *suffix = text + strlen(digits);
    uint64_t factor = factor_of(suffix + strspn(suffix, " "), units, count);
    char *end;
    long double number = strtold(digits, &end);
    if (end == digits || *end || factor == 0 || (factor == 1 && strchr(digits, '.')))
        return -EINVAL;
    long double value = number * (long double)factor + 0.5L;
    /* 0 often turns a limit off, so nothing else may round to it. */
    if (value > (long double)INT64_MAX || (number > 0 && value < 1))
        return -ERANGE;
    *out = (uint64_t)value;
    return 0;
}

int units_parse_count(const char *text, uint64_t *count)
{
    return parse(text, counts, COUNT_OF(counts), count);
}

int units_parse_size(const char *text, uint64_t *bytes)
{
    return parse(text, sizes, COUNT_OF(sizes), bytes);
}

int units_parse_duration(const char *text, uint64_t *milliseconds)
{
    return parse(text, durations, COUNT_OF(durations), milliseconds);
}

struct short_text units_size(uint64_t bytes)
{
    const struct unit *unit = &sizes[COUNT_OF(sizes) - 1];
    while (unit > sizes && bytes < unit->factor)
        unit--;
    struct short_text out;
    (void)snprintf(out.text, sizeof(out.text), "%.*f %s", bytes % unit->factor ? 1 : 0,
                   (double)bytes / (double)unit->factor, unit->names[0]);
    return out;
}

struct short_text units_duration(uint64_t milliseconds)
{
    const struct unit *unit = &durations[milliseconds ? COUNT_OF(durations) - 1 : 1];
    while (milliseconds % unit->factor != 0)
        unit--;
    struct short_text out;
    (void)snprintf(out.text, sizeof(out.text), "%" PRIu64 "%s", milliseconds / unit->factor,
                   unit->names[0]);
    return out;
}
