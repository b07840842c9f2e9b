/* Names in a draft's directory that several modules need. */
#pragma once

#define BN_DRAFT_LAYERS "layers"
