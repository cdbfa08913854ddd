// The rows, sorted by name.
#include "ops/table.h"

#define CHANNELS (QF_QUANTIZES | QF_HYBRID | QF_PER_CHANNEL)
#define ONE_SCALE (QF_QUANTIZES | QF_HYBRID | QF_ASYMMETRIC)
#define RECURRENT (ONE_SCALE | QF_WHOLE)
// Input and recurrent weights, peepholes, and the projection.
#define LSTM_WEIGHTS (QF_OPERANDS(1, 11) | QF_OPERAND(16))
#define UPSTREAM_FILTER(axis) .weights = QF_OPERAND(1), .channel_axis = (axis), .upstream = true
#define UPSTREAM_PRODUCT(rule) .weights = QF_OPERANDS(0, 1), .axis_rule = (rule), .upstream = true

// clang-format off
const QfOpRow qf_op_rows[] = {
    {"linalg.batch_matmul", UPSTREAM_PRODUCT(QF_AXIS_MAPS)},
    {"linalg.batch_matvec", UPSTREAM_PRODUCT(QF_AXIS_MATMUL)},
    {"linalg.batch_reduce_matmul", UPSTREAM_PRODUCT(QF_AXIS_MAPS)},
    {"linalg.batch_vecmat", UPSTREAM_PRODUCT(QF_AXIS_MATMUL)},
    {"linalg.contract", UPSTREAM_PRODUCT(QF_AXIS_MAPS)},
    {"linalg.conv_1d_ncw_fcw", UPSTREAM_FILTER(0)},
    {"linalg.conv_1d_nwc_wcf", UPSTREAM_FILTER(2)},
    {"linalg.conv_2d_nchw_fchw", UPSTREAM_FILTER(0)},
    {"linalg.conv_2d_ngchw_fgchw", UPSTREAM_FILTER(0)},
    {"linalg.conv_2d_ngchw_gfchw", UPSTREAM_FILTER(1)},
    {"linalg.conv_2d_nhwc_fhwc", UPSTREAM_FILTER(0)},
    {"linalg.conv_2d_nhwc_hwcf", UPSTREAM_FILTER(3)},
    {"linalg.conv_2d_nhwgc_gfhwc", UPSTREAM_FILTER(1)},
    {"linalg.conv_3d_ncdhw_fcdhw", UPSTREAM_FILTER(0)},
    {"linalg.conv_3d_ndhwc_dhwcf", UPSTREAM_FILTER(4)},
    {"linalg.depthwise_conv_1d_ncw_cw", UPSTREAM_FILTER(0)},
    {"linalg.depthwise_conv_1d_nwc_wc", UPSTREAM_FILTER(1)},
    {"linalg.depthwise_conv_1d_nwc_wcm", UPSTREAM_FILTER(1)},
    {"linalg.depthwise_conv_2d_nchw_chw", UPSTREAM_FILTER(0)},
    {"linalg.depthwise_conv_2d_nhwc_hwc", UPSTREAM_FILTER(2)},
    {"linalg.depthwise_conv_2d_nhwc_hwcm", UPSTREAM_FILTER(2)},
    {"linalg.depthwise_conv_3d_ncdhw_cdhw", UPSTREAM_FILTER(0)},
    {"linalg.depthwise_conv_3d_ndhwc_dhwc", UPSTREAM_FILTER(3)},
    {"linalg.depthwise_conv_3d_ndhwc_dhwcm", UPSTREAM_FILTER(3)},
    {"linalg.matmul", UPSTREAM_PRODUCT(QF_AXIS_MAPS)},
    {"linalg.matvec", UPSTREAM_PRODUCT(QF_AXIS_MATMUL)},
    {"linalg.vecmat", UPSTREAM_PRODUCT(QF_AXIS_MATMUL)},
    {"tfl.batch_matmul", .weights = QF_OPERANDS(0, 1), .float_weights = QF_OPERAND(0), .axis_rule = QF_AXIS_MATMUL,
     .runtime = CHANNELS | QF_ASYMMETRIC | QF_MATRIX, .converter = ONE_SCALE},
    {"tfl.bidirectional_sequence_lstm", .weights = LSTM_WEIGHTS | LSTM_WEIGHTS << 17 | QF_OPERANDS(40, 47),
     .state = QF_OPERANDS(35, 38), .runtime = RECURRENT, .converter = ONE_SCALE},
    {"tfl.bidirectional_sequence_rnn", .weights = QF_OPERANDS(1, 2) | QF_OPERANDS(5, 6) | QF_OPERANDS(10, 11),
     .state = QF_OPERAND(4) | QF_OPERAND(8), .runtime = RECURRENT},
    {"tfl.conv_2d", .weights = QF_OPERAND(1), .bias = 2, .runtime = CHANNELS | QF_GROUPS | QF_INT4,
     .converter = CHANNELS},
    {"tfl.conv_3d", .weights = QF_OPERAND(1), .bias = 2, .channel_axis = 4, .runtime = QF_QUANTIZES},
    {"tfl.conv_3d_transpose", .weights = QF_OPERAND(1), .input = 2, .bias = 3, .channel_axis = 3,
     .runtime = QF_QUANTIZES},
    {"tfl.depthwise_conv_2d", .weights = QF_OPERAND(1), .bias = 2, .channel_axis = 3,
     .runtime = CHANNELS | QF_ALL_SCALES | QF_SLOW, .converter = CHANNELS},
    {"tfl.embedding_lookup", .weights = QF_OPERAND(1), .runtime = CHANNELS | QF_INT4 | QF_BLOCKS | QF_BYTE_ROWS,
     .converter = QF_QUANTIZES | QF_PER_CHANNEL},
    {"tfl.fully_connected", .weights = QF_OPERAND(1), .bias = 2,
     .runtime = CHANNELS | QF_ASYMMETRIC | QF_MATRIX | QF_INT4 | QF_BLOCKS,
     .converter = CHANNELS | QF_ASYMMETRIC | QF_DENSE},
    {"tfl.gather", .weights = QF_OPERAND(0), .input = 1, .axis_rule = QF_AXIS_ATTRIBUTE, .runtime = QF_QUANTIZES,
     .converter = QF_QUANTIZES},
    {"tfl.lstm", .weights = LSTM_WEIGHTS, .state = QF_OPERANDS(18, 19), .runtime = RECURRENT, .converter = ONE_SCALE},
    {"tfl.rnn", .weights = QF_OPERANDS(1, 2), .bias = 3, .state = QF_OPERAND(4), .runtime = RECURRENT},
    {"tfl.svdf", .weights = QF_OPERANDS(1, 2), .bias = 3, .state = QF_OPERAND(4), .runtime = RECURRENT,
     .converter = ONE_SCALE},
    {"tfl.transpose_conv", .weights = QF_OPERAND(1), .input = 2, .bias = 3, .runtime = CHANNELS,
     .converter = CHANNELS | QF_NEVER_DEQUANTIZED},
    {"tfl.unidirectional_sequence_lstm", .weights = LSTM_WEIGHTS, .state = QF_OPERANDS(18, 19), .runtime = RECURRENT,
     .converter = RECURRENT},
    {"tfl.unidirectional_sequence_rnn", .weights = QF_OPERANDS(1, 2), .bias = 3, .state = QF_OPERAND(4),
     .runtime = RECURRENT, .converter = ONE_SCALE},
    {"tosa.conv2d", UPSTREAM_FILTER(0)},
    {"tosa.conv3d", UPSTREAM_FILTER(0)},
    {"tosa.depthwise_conv2d", UPSTREAM_FILTER(2)},
    {"tosa.matmul", UPSTREAM_PRODUCT(QF_AXIS_MATMUL)},
    {"tosa.transpose_conv2d", UPSTREAM_FILTER(0)},
};
// clang-format on

const size_t qf_op_row_count = QF_COUNT(qf_op_rows);
