#include "fs/guard/quota.h"

struct account {
    struct inode_record record;
    int64_t growth; /* negative for a host's file that was shrunk: it may grow back for free */
    size_t opens;
    bool deleted;
};

static uint64_t cost(int64_t growth)
{
    return growth > 0 ? (uint64_t)growth : 0;
}

static void drop_if_done(struct quota *quota, struct account *account)
{
    if (account->opens > 0 || (account->growth != 0 && !account->deleted))
        return;
    quota->used -= cost(account->growth);
    inodes_drop(&quota->files, &account->record);
}

static int charge(struct quota *quota, struct account *account, int64_t growth)
{
    int64_t total;
    if (__builtin_add_overflow(account->growth, growth, &total))
        return -EDQUOT;
    uint64_t others = quota->used - cost(account->growth);
    if (cost(total) > quota->limit - others)
        return -EDQUOT;
    quota->used = others + cost(total);
    account->growth = total;
    return 0;
}

int quota_charge(struct quota *quota, const struct store_stat *file, int64_t growth)
{
    if (growth == 0)
        return 0;
    pthread_mutex_lock(&quota->lock);
    struct account *account = inodes_get(&quota->files, file, sizeof(*account));
    int result = account ? charge(quota, account, growth) : -ENOMEM;
    if (account)
        drop_if_done(quota, account);
    pthread_mutex_unlock(&quota->lock);
    return result;
}

int quota_opened(struct quota *quota, const struct store_stat *file)
{
    pthread_mutex_lock(&quota->lock);
    struct account *account = inodes_get(&quota->files, file, sizeof(*account));
    if (account)
        account->opens++;
    pthread_mutex_unlock(&quota->lock);
    return account ? 0 : -ENOMEM;
}

void quota_closed(struct quota *quota, const struct store_stat *file)
{
    pthread_mutex_lock(&quota->lock);
    struct account *account = inodes_find(&quota->files, file);
    if (account && account->opens > 0) {
        account->opens--;
        drop_if_done(quota, account);
    }
    pthread_mutex_unlock(&quota->lock);
}

void quota_unlinked(struct quota *quota, const struct store_stat *file)
{
    if (S_ISDIR(file->st.st_mode) || file->st.st_nlink > 1)
        return;
    pthread_mutex_lock(&quota->lock);
    struct account *account = inodes_find(&quota->files, file);
    if (account) {
        account->deleted = true;
        drop_if_done(quota, account);
    }
    pthread_mutex_unlock(&quota->lock);
}
