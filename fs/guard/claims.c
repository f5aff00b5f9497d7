#include "fs/guard/claims.h"

#include <string.h>

static bool covers(const struct claim_span *outer, const struct claim_span *inner)
{
    if (!outer->text || !inner->text || inner->length < outer->length ||
        memcmp(outer->text, inner->text, outer->length) != 0)
        return false;
    return inner->length == outer->length ||
           (outer->subtree && (outer->length == 0 || inner->text[outer->length] == '/'));
}

static bool overlap(const struct claim *a, const struct claim *b)
{
    for (size_t i = 0; i < 2; i++)
        for (size_t j = 0; j < 2; j++)
            if (covers(&a->spans[i], &b->spans[j]) || covers(&b->spans[j], &a->spans[i]))
                return true;
    return false;
}

static bool must_wait(const struct claims *claims, const struct claim *claim)
{
    for (const struct claim *earlier = claims->oldest; earlier != claim; earlier = earlier->next)
        if (overlap(earlier, claim))
            return true;
    return false;
}

/* The pointer in the queue that holds `claim`; for NULL, the queue's end. */
static struct claim **place_of(struct claims *claims, const struct claim *claim)
{
    struct claim **place = &claims->oldest;
    while (*place && *place != claim)
        place = &(*place)->next;
    return place;
}

void claims_take(struct claims *claims, struct claim *claim)
{
    claim->next = NULL;
    pthread_mutex_lock(&claims->lock);
    *place_of(claims, NULL) = claim;
    while (must_wait(claims, claim))
        pthread_cond_wait(&claims->released, &claims->lock);
    pthread_mutex_unlock(&claims->lock);
}

void claims_release(struct claims *claims, struct claim *claim)
{
    pthread_mutex_lock(&claims->lock);
    *place_of(claims, claim) = claim->next;
    if (claims->oldest)
        pthread_cond_broadcast(&claims->released);
    pthread_mutex_unlock(&claims->lock);
}
