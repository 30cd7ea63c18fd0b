"""Coordinates in free text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uie_unfold.media.location import has_coordinates

PLACES = """\
-17.5388, -149.8295
Reef at 17.54 149.83
-17.5, -149.8
−17,5388; −149,8295
17,5388 149,8295
0.5388 0.8295
-149.829512
dive_-17.5388_-149.8295.jpg
2024-05-01T10:20:05.250Z,-17.5388,-149.8295,12.5
depth 12.5 -17.539 -149.830
A=17.539 and then B=149.830
17.5388S 149.8295W
17.5 s, 149.8 w
S17.5 W149.8
17S 149W
17 degrees south
17°32'19.7"S 149°49'46.2"W
17º 32′ 19″
17 deg 32' 19.70" S
17Â°32'
17&#176;32&#39;
17d32m19s
S 17° 32.328
S17 32.328 W149 49.770
17:32:19.7S 149:49:46.2W
17-32-19S 149-49-46W
173219S1494946W
-17 32 19.7, -149 49 46.2
47 36.372 122 19.926
17,32.328S
17/1 32/1 1970/100
$GPGGA,102005,1732.328,S,14949.770,W,1,08
1732.3280,S,14949.7700,W
1732.3280 14949.7700
-17.5388-149.8295+000.000/
+4012-07500/
geo:17,149
https://maps.app.goo.gl/AbCdEf
https://www.google.com/maps/place/Moorea
https://www.openstreetmap.org/#map=12/17/149
https://example.org/?q=17.53%2C149.82
///filled.count.soap
6K 199650 8058560
199650mE 8058560mN
E 199650 N 8058560
x=199650.2 y=8058560.9
06KTF9965058560
6K TF 99650 58560
TQ 30080 80840
57JGF56C+F5
lat=-17 lon=-149
LAT: 17
{"gps_lat": -175388000}
<Latitude>17.5</Latitude>
vehicleLatDeg=17.5
GPSLongitude 149
Long: 149.83
-175388000,-1498295000
17\uff0e53\uff0c149\uff0e82
l\0a\0t\0=\0001\0007\0""".splitlines()

CAPTIONS = """\

OLYMPUS DIGITAL CAMERA
Manta at the north wall, dive 3 of 12
Long exposure, long 30 s
Plate 3, flat=1, latency=20
2024-05-01T10:20:05.123456+02:00
2024:05:01 10:20:05 -07:00
2024-05-01 10:20:05-07:00
01.05.2024 14.30
10.30-11.45
1/250 s, f/2.8, ISO 400, 8.8 mm, -0.7 EV
exposure=0.008333 gain=2.371234 gamma=2.200
Depth 18.25 m, 27.50°C
28°C, 30 m, heading 270°
360° view
30s 5w
24.0-70.0 mm f/2.8
OLYMPUS M.14-42mm F3.5-5.6 EZ
iPhone 15 Pro back triple camera 6.765mm f/1.78
NIKKOR Z 14-30mm f/4 S
E 16-55mm F2.8 G
Adobe Photoshop Lightroom Classic 13.2.1 (Windows)
HDR+ 1.0.540104767zd
HD9.01.01.72.00
Lavf60.16.100
PXL_20230219_005938613.jpg
DSC_0001 4000x3000
DCIM\\100GOPRO\\GOPR0024.JPG
© 2024 A. Diver, https://example.org/photos, +44 20 7946 0958
https://creativecommons.org/licenses/by-sa/4.0/
xmp.did:0a1b2c3d-1234-5678-9abc-def012345678
Transect 4, quadrat 12, 0.25 m²""".splitlines()


@pytest.mark.parametrize("text", PLACES)
def test_a_coordinate_is_found(text):
    assert has_coordinates(text)
    assert has_coordinates(f"Manta ray\n{text} (second dive)")


@pytest.mark.parametrize("text", CAPTIONS)
def test_captions_dates_and_settings_are_no_coordinates(text):
    assert not has_coordinates(text)


@given(
    st.floats(-90, 90),
    st.floats(-179, 179),
    st.integers(3, 12),
    st.sampled_from([",", ", ", " ", ";", "\t", "\n", "/", "_", " and "]),
    st.sampled_from(".,"),
)
def test_any_two_decimal_degrees_are_found(latitude, longitude, places, between, point):
    numbers = (f"{angle:.{places}f}".replace(".", point) for angle in (latitude, longitude))
    assert has_coordinates(f"Dive 3: {between.join(numbers)}.")
