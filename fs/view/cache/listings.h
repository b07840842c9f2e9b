/*
 * Directory listings, for readers that have no handle and come back with nothing but an offset.
 *
 * An entry's offset is a keyed hash of its name and a listing is sorted by it, so an offset means
 * the same in every listing of a directory, however many entries came or went in between.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "fs/base/file.h"

/* Offsets up to here are left to "." and "..". */
#define BN_OFFSET_DOTS 2
/* Given to the last entry, so that the reader's final call needs no listing. */
#define BN_OFFSET_END G_MAXINT64

typedef struct {
    int64_t offset;
    const BnEntry *entry;
} BnListed;

typedef struct {
    uint64_t dir;
    uint64_t serial;
    GPtrArray *entries;
    size_t count;
    BnListed *sorted;
} BnListing;

void bn_listing_unref(BnListing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BnListing, bn_listing_unref)

/* The index of the first entry after `offset`. */
size_t bn_listing_seek(const BnListing *listing, int64_t offset);

/* Keeps the latest listings of the few directories that are being read. */
typedef struct BnListings BnListings;

BnListings *bn_listings_new(void);
void bn_listings_free(BnListings *listings);

/* Call before reading a directory, and pass the result to bn_listings_add(). */
uint64_t bn_listings_serial(BnListings *listings);
/* Takes its own reference on `entries`, an array of BnEntry. */
BnListing *bn_listings_add(BnListings *listings, uint64_t dir, uint64_t serial, GPtrArray *entries);
BnListing *bn_listings_find(BnListings *listings, uint64_t dir);
/* Its reader has reached the end. */
void bn_listings_drop(BnListings *listings, const BnListing *listing);
