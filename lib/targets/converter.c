// The LiteRT converter's choices for weights, which `policy=converter` makes. Some of them run badly.
#include "targets/target.h"

#define ALL_WEIGHT_TRAITS (QF_QUANTIZES | QF_HYBRID | QF_WHOLE | QF_ASYMMETRIC)

static const char leaves_float[] = "the converter leaves its weights float";
static const char mixes[] = "the converter quantizes its weights one by one, although the kernel cannot mix them";

static const QfKernelException exceptions[] = {
    {"tfl.*", .lacks = QF_ANY_LOW_BITS | QF_BLOCKS, .why = "the converter's passes write no weights of under 8 bits"},
    {"tfl.batch_matmul", .lacks = QF_PER_CHANNEL, .why = "the converter gives its weights one scale"},
    {"tfl.bidirectional_sequence_lstm", .lacks = QF_WHOLE, .why = mixes},
    {"tfl.bidirectional_sequence_rnn", .lacks = ALL_WEIGHT_TRAITS, .why = leaves_float},
    {"tfl.conv_3d", .lacks = ALL_WEIGHT_TRAITS, .why = leaves_float},
    {"tfl.conv_3d_transpose", .lacks = ALL_WEIGHT_TRAITS, .why = leaves_float},
    {"tfl.embedding_lookup", .lacks = QF_HYBRID, .why = "the converter dequantizes the whole table"},
    {"tfl.fully_connected", .adds = QF_DENSE, .why = "the converter has an option for dense layers alone"},
    {"tfl.lstm", .lacks = QF_WHOLE, .why = mixes},
    {"tfl.rnn", .lacks = ALL_WEIGHT_TRAITS, .why = leaves_float},
    {"tfl.svdf", .lacks = QF_WHOLE, .why = mixes},
    {"tfl.transpose_conv", .adds = QF_NEVER_DEQUANTIZED, .why = "the converter has no weight-only form of it"},
    {"tfl.unidirectional_sequence_rnn", .lacks = QF_WHOLE, .why = mixes},
};

const QfTarget qf_target_converter = {"converter", .base = &qf_target_litert, QF_TARGET_LIST(exceptions, exceptions)};
