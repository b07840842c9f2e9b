#include "fs/view/cache/listings.h"

#include <stdlib.h>
#include <sys/random.h>

enum {
    MOST_LISTINGS = 32,
};

struct BnListings {
    GMutex lock;
    GQueue recent; /* the most recently used first */
    uint64_t last_serial;
    uint64_t key;
};

static void listing_clear(void *data)
{
    BnListing *listing = data;

    g_ptr_array_unref(listing->entries);
    g_free(listing->sorted);
}

void bn_listing_unref(BnListing *listing)
{
    if (listing)
        g_atomic_rc_box_release_full(listing, listing_clear);
}

size_t bn_listing_seek(const BnListing *listing, int64_t offset)
{
    size_t low = 0;
    size_t high = listing->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (listing->sorted[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

BnListings *bn_listings_new(void)
{
    BnListings *listings = g_new0(BnListings, 1);

    g_mutex_init(&listings->lock);
    if (getrandom(&listings->key, sizeof listings->key, GRND_INSECURE) < 0)
        listings->key = (uint64_t)g_get_real_time();
    return listings;
}

void bn_listings_free(BnListings *listings)
{
    if (!listings)
        return;
    while (listings->recent.head)
        bn_listing_unref(g_queue_pop_head(&listings->recent));
    g_mutex_clear(&listings->lock);
    g_free(listings);
}

static int64_t offset_of(uint64_t key, const char *name)
{
    uint64_t hash = key;

    for (; *name; name++) {
        hash = (hash ^ (unsigned char)*name) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    return (int64_t)(hash >> 2) + BN_OFFSET_DOTS + 1;
}

static int by_offset(const void *a, const void *b)
{
    int64_t one = ((const BnListed *)a)->offset;
    int64_t other = ((const BnListed *)b)->offset;

    return (one > other) - (one < other);
}

static GList *link_of(BnListings *listings, uint64_t dir)
{
    GList *link = listings->recent.head;

    while (link && ((BnListing *)link->data)->dir != dir)
        link = link->next;
    return link;
}

static BnListing *take_out(BnListings *listings, GList *link)
{
    BnListing *listing = link->data;

    g_queue_delete_link(&listings->recent, link);
    return listing;
}

uint64_t bn_listings_serial(BnListings *listings)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listings->lock);

    return ++listings->last_serial;
}

BnListing *bn_listings_add(BnListings *listings, uint64_t dir, uint64_t serial, GPtrArray *entries)
{
    BnListing *listing = g_atomic_rc_box_new(BnListing);

    *listing = (BnListing){dir, serial, g_ptr_array_ref(entries), entries->len,
                           g_new(BnListed, entries->len + 1)};
    for (size_t i = 0; i < listing->count; i++) {
        const BnEntry *entry = entries->pdata[i];
        listing->sorted[i] = (BnListed){offset_of(listings->key, entry->name), entry};
    }
    qsort(listing->sorted, listing->count, sizeof *listing->sorted, by_offset);

    /* Every reader may go on in a listing newer than its own, but none in an older. */
    g_autoptr(BnListing) old = NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listings->lock);
    GList *link = link_of(listings, dir);
    if (link && ((BnListing *)link->data)->serial > serial)
        return listing;
    if (link || listings->recent.length == MOST_LISTINGS)
        old = take_out(listings, link ? link : listings->recent.tail);
    g_queue_push_head(&listings->recent, g_atomic_rc_box_acquire(listing));
    return listing;
}

BnListing *bn_listings_find(BnListings *listings, uint64_t dir)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listings->lock);
    GList *link = link_of(listings, dir);

    if (!link)
        return NULL;
    g_queue_unlink(&listings->recent, link);
    g_queue_push_head_link(&listings->recent, link);
    return g_atomic_rc_box_acquire(link->data);
}

void bn_listings_drop(BnListings *listings, const BnListing *listing)
{
    g_autoptr(BnListing) old = NULL;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&listings->lock);
    GList *link = link_of(listings, listing->dir);

    if (link && link->data == listing)
        old = take_out(listings, link);
}
