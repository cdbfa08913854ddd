// Ways to choose a tensor's range from its histogram.
#include "stats/ranges.h"

#include <math.h>
#include <stdlib.h>

#include "support/memory.h"

static const float mask_ceiling = -512, mask_distance = 16, outlier_distance = 512;

bool qf_range_without_mask(const QfAccumulator *accumulator, QfRange *out_rest) {
  QfRange whole = qf_accumulator_range(accumulator);
  bool masked = qf_accumulator_counts(accumulator).negative_infinity > 0;
  *out_rest = whole;
  if (whole.min > mask_ceiling) return masked;
  size_t count;
  QfBin *bins = qf_accumulator_bins(accumulator, &count);
  // The last gap wins, since a tensor may hold several masks, or the sum of two.
  for (size_t i = 0; i < count && bins[i].range.max <= mask_ceiling; i++) {
    // Values that are all alike are no mask for being large, unless they are beyond any real activation.
    if (i + 1 == count && bins[i].range.max > mask_ceiling * mask_distance) break;
    QfRange rest = i + 1 < count ? (QfRange){bins[i + 1].range.min, whole.max} : (QfRange){0, 0};
    if (fmaxf(-rest.min, rest.max) * mask_distance > -bins[i].range.max) continue;
    *out_rest = rest;
    masked = true;
  }
  free(bins);
  return masked;
}

bool qf_has_outliers(const QfAccumulator *accumulator) {
  QfRange whole = qf_accumulator_range(accumulator);
  if (whole.min >= 0 || whole.max <= 0) return false;
  float limit = fmaxf(-whole.min, whole.max) / outlier_distance;
  size_t count;
  uint64_t small = 0, large = 0;
  QfBin *bins = qf_accumulator_bins(accumulator, &count);
  for (size_t i = 0; i < count; i++) {
    float magnitude = fmaxf(-bins[i].range.min, bins[i].range.max);
    if (magnitude > 0) *(magnitude < limit ? &small : &large) += bins[i].count;
  }
  free(bins);
  return small > large;
}

typedef struct {
  QfBin *items;
  size_t count;
} Bins;

// The caller frees the items.
static Bins bins_within(const QfAccumulator *accumulator, QfRange within) {
  size_t count;
  Bins bins = {qf_accumulator_bins(accumulator, &count), 0};
  for (size_t i = 0; i < count; i++) {
    QfBin bin = bins.items[i];
    bin.range = (QfRange){fmaxf(bin.range.min, within.min), fminf(bin.range.max, within.max)};
    if (bin.range.min <= bin.range.max) bins.items[bins.count++] = bin;
  }
  return bins;
}

// The value below which `rank` values lie, if they are spread evenly within each bin.
static float value_at(Bins bins, double rank) {
  QF_EACH (bin, &bins) {
    double share = rank / (double)bin->count;
    if (share <= 1) return (float)(bin->range.min + share * ((double)bin->range.max - bin->range.min));
    rank -= (double)bin->count;
  }
  return bins.items[bins.count - 1].range.max;
}

QfRange qf_range_percentile(const QfAccumulator *accumulator, QfRange within, double percentile) {
  Bins bins = bins_within(accumulator, within);
  double total = 0;
  QF_EACH (bin, &bins) total += (double)bin->count;
  double cut = total * fmin(fmax(100 - percentile, 0), 50) / 100;
  QfRange range = bins.count ? (QfRange){value_at(bins, cut), value_at(bins, total - cut)} : within;
  free(bins.items);
  return range;
}

// The moments of all values in the bins before one, each taken to lie at its bin's centre.
typedef struct {
  double centre;  // Of that one bin.
  double count, sum, sum_of_squares;
} Moments;

typedef struct {
  Moments *below;  // One more than there are bins.
  size_t bins;
  double steps;
  bool symmetric;
  double clipping_weight;
} Search;

static Moments moments_between(const Search *search, double low, double high) {
  const Moments *ends[2];
  for (size_t end = 0; end < 2; end++) {
    size_t first = 0, last = search->bins;
    while (first < last) {
      size_t middle = (first + last) / 2;
      if (search->below[middle].centre < (end ? high : low)) {
        first = middle + 1;
      } else {
        last = middle;
      }
    }
    ends[end] = &search->below[first];
  }
  return (Moments){0, ends[1]->count - ends[0]->count, ends[1]->sum - ends[0]->sum,
                   ends[1]->sum_of_squares - ends[0]->sum_of_squares};
}

static double squared_distance(Moments moments, double to) {
  return fmax(moments.sum_of_squares - 2 * to * moments.sum + to * to * moments.count, 0);
}

// Rounding errs by step^2 / 12 on average, but a value close to zero by no more than its own size.
static double squared_error(const Search *search, double low, double high) {
  double step = (search->symmetric ? 2 * fmax(-low, high) : high - low) / search->steps;
  double typical_error = step / sqrt(12);
  Moments small = moments_between(search, -typical_error, typical_error);
  double rounding = (search->below[search->bins].count - small.count) * typical_error * typical_error;
  double clipping = squared_distance(moments_between(search, -INFINITY, low), low) +
                    squared_distance(moments_between(search, high, INFINITY), high);
  return rounding + squared_distance(small, 0) + search->clipping_weight * clipping;
}

enum { CANDIDATES = 256, SEARCH_ROUNDS = 3 };
static const double candidate_ratio = 0.98;

// Tries shorter and shorter ends, and keeps in `best` the pair of least error. An end of 0 stays as it is in `best`.
static void search_ends(const Search *search, double low, double high, QfRange *best) {
  QfRange fixed = *best;
  double least = squared_error(search, best->min, best->max), factor = 1;
  for (int i = 0; i < CANDIDATES; i++, factor *= candidate_ratio) {
    QfRange candidate = {low < 0 ? (float)(low * factor) : fixed.min, high > 0 ? (float)(high * factor) : fixed.max};
    double error = squared_error(search, candidate.min, candidate.max);
    if (error < least) least = error, *best = candidate;
  }
}

QfRange qf_range_least_squares(const QfAccumulator *accumulator, QfRange within, int bits, bool symmetric,
                               double clipping_weight) {
  Bins bins = bins_within(accumulator, within);
  Search search = {qf_alloc(bins.count + 1, sizeof(Moments)), bins.count, ldexp(1, bits) - 1, symmetric,
                   clipping_weight};
  for (size_t i = 0; i < bins.count; i++) {
    Moments *below = &search.below[i];
    double centre = ((double)bins.items[i].range.min + bins.items[i].range.max) / 2,
           count = (double)bins.items[i].count;
    below->centre = centre;
    below[1] = (Moments){0, below->count + count, below->sum + count * centre,
                         below->sum_of_squares + count * centre * centre};
  }
  float low = fminf(within.min, 0), high = fmaxf(within.max, 0), reach = fmaxf(-low, high);
  QfRange best = symmetric ? (QfRange){-reach, reach} : (QfRange){low, high};
  if (symmetric) search_ends(&search, -reach, reach, &best);
  for (int round = 0; round < SEARCH_ROUNDS && !symmetric; round++) {
    search_ends(&search, 0, high, &best);
    search_ends(&search, low, 0, &best);
  }
  free(search.below);
  free(bins.items);
  return (QfRange){fminf(fmaxf(best.min, within.min), within.max), fmaxf(fminf(best.max, within.max), within.min)};
}
