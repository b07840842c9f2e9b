/* The store that is another one, and has a recorder hear of every change. */
#pragma once

#include "fs/store/record/recorder.h"

/* Over the recorder's store. The recorder outlives it. */
BnStore *bn_recording_store_new(BnRecorder *recorder);
