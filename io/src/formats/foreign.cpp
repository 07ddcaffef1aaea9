#include "formats/format.h"
#include "storage/refuse.h"

// Formats that stot does not read, recognised only to say what they are and what to do.

namespace stot::reading {
namespace {

using std::string_view_literals::operator""sv;

struct ForeignFormat {
  std::string_view signature;
  std::string_view advice;
};

constexpr std::string_view kNetcdf3 = "NetCDF-3, which is not HDF5; `nccopy -k nc4` converts it";
constexpr std::string_view kUtf16 = "UTF-16 text; save it as UTF-8";

constexpr ForeignFormat kForeignFormats[] = {
    {"CDF\x01", kNetcdf3},
    {"CDF\x02", kNetcdf3},
    {"CDF\x05", kNetcdf3},
    {"\x0e\x03\x13\x01", "HDF4, which is not HDF5; `h4toh5` converts it"},
    {"MATLAB 5.0", "a MATLAB file older than v7.3, which is not HDF5; save it with -v7.3"},
    {"MATLAB 7.3", "a truncated or corrupt MATLAB file"},
    {"PK\x03\x04", "a zip archive; unpack an .npz file, or save a spreadsheet as CSV"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd; `unzstd` unpacks it"},
    {"\xfd"
     "7zXZ",
     "compressed with xz; `unxz` unpacks it"},
    {"BZh91AY", "compressed with bzip2; `bunzip2` unpacks it"},
    {"PAR1\x15", "a Parquet file; save the table as HDF5, npy or CSV"},
    {"\xff\xfe", kUtf16},
    {"\xfe\xff", kUtf16},
    {"\0\0\xfe\xff"sv, "UTF-32 text; save it as UTF-8"},
    {"%%MatrixMarket", "a Matrix Market file; save the matrix as .h5ad"},
    {"version https://git-lfs", "a Git LFS pointer; `git lfs pull` fetches the data"},
};

std::unique_ptr<Container> refuse_foreign(const InputFilePtr& file, const SessionPtr& /*session*/) {
  const std::string head = file->text_at(0, 32);
  for (const ForeignFormat& format : kForeignFormats) {
    if (head.starts_with(format.signature)) refuse("{}: is {}", file->path(), format.advice);
  }
  return nullptr;
}

}  // namespace

Format foreign_format() { return {Format::Evidence::content, refuse_foreign}; }

}  // namespace stot::reading
