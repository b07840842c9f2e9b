/* A past tree as a store that can be read, for those who judge or show what a store has. */
#pragma once

#include "fs/draft/history/past.h"

/* It borrows `past`. Content that is gone gives -ENODATA. */
BnStore *bn_past_store_new(BnPast *past);
