"""Places on a map: snapping, GeoJSON and plots."""

import io

import networkx as nx
import numpy as np
import pytest

from ssplib import InputError, PathGrid, load, plot_routes
from ssplib.files.geojson import feature_collection
from ssplib.graphs.network import Network
from ssplib.graphs.places import Places, snap
from ssplib.graphs.routes import Routes
from ssplib.graphs.shortest import shortest_routes


class Shape:
    """What we use of a shapely line."""

    wkt = "LINESTRING (7.01 50, 7.005 50.002, 7 50)"

    def __str__(self):
        return self.wkt


def path(*points, axes=("x", "y"), kind=nx.DiGraph, **edge_data):
    graph = nx.path_graph(len(points), kind)
    nx.set_node_attributes(graph, {n: dict(zip(axes, point, strict=True)) for n, point in enumerate(points)})
    for *_, data in graph.edges(data=True):
        data.update(edge_data)
    return graph


def route(graph, source=0, target=None, costs=1.0):
    network = Network.from_graph(graph)
    return shortest_routes(
        network, np.full((1, len(network.edges)), costs), source, len(graph) - 1 if target is None else target
    )


def geometry(routes):
    return feature_collection(routes, [{}])["features"][0]["geometry"]


def test_snapping_measures_on_the_globe():
    north = Network.from_graph(path((10.01, 70), (10, 70.005), (None, None)))
    assert snap(north, [70, 70.004], [10, 10]).tolist() == [0, 1]
    fiji = Network.from_graph(path((179.99, -17), (-179.999, -17), axes=("lon", "lat")))
    assert snap(fiji, [-17], [179.999]).tolist() == [1]


def test_a_point_on_a_long_road_snaps_to_its_nearer_end():
    assert snap(Network.from_graph(path((7, 50), (7, 50.2))), [50.11], [7]).tolist() == [1]


@pytest.mark.parametrize(
    ("latitude", "longitude", "message"),
    [
        (50.1, 7, r"0, is 11\.1 km away$"),
        (7, 50, "swapped"),
        (91, 7, "not a place"),
        (np.nan, 7, "not a place"),
    ],
)
def test_a_far_point_is_refused(latitude, longitude, message):
    with pytest.raises(InputError, match=message):
        snap(Network.from_graph(path((7, 50), (7.01, 50))), [50, latitude], [7, longitude])


def test_a_graph_that_lost_a_node_is_not_snapped_to():
    network = Network.from_graph(path((7, 50), (7.01, 50)))
    network.graph.remove_node(0)
    with pytest.raises(InputError, match="fit it again"):
        snap(network, [50], [7.01])


def with_crs(crs):
    graph = path((7, 50), (7.01, 50))
    graph.graph["crs"] = crs
    return graph


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.path_graph(2), "no x and y"),
        (path((690309, 1976022), (0, 0)), "node 0 is at 690309"),
        (with_crs("EPSG:32610"), "its crs is 'EPSG:32610'"),
        (with_crs('PROJCS["site",GEOGCS["WGS 84"]]'), "its crs"),
        (path((0, 0), (30, 40), length=55), "'length' shows"),
        (path((0, 0), (3, 4), length_m=5000), "'length_m' shows"),
    ],
)
def test_local_coordinates_are_not_taken_for_degrees(graph, message):
    with pytest.raises(InputError, match=f"GeoJSON needs.*{message}"):
        geometry(route(graph))
    with pytest.raises(InputError, match=f"nearest node needs.*{message}"):
        snap(Network.from_graph(graph), [0], [0])


@pytest.mark.parametrize(
    "graph",
    [
        *map(with_crs, ["epsg:4326", {"init": "epsg:4326"}, "EPSG:4269", "+proj=longlat +ellps=WGS84"]),
        *(path((7, 50), (7, 51), length=length) for length in (130_000, 130, 80)),
        path((7, 50), (7, 50.01), length=0.01),
    ],
)
def test_degrees_are_known(graph):
    assert Places.of(graph).not_degrees is None


def test_a_projected_graph_is_placed_by_its_lon_and_lat():
    graph = path(
        (7, 50, 9, 9), (7.01, 50, 8, 8), axes=("lon", "lat", "x", "y"), geometry="LINESTRING (9 9, 0 99, 8 8)"
    )
    graph.graph["crs"] = "EPSG:32632"
    assert geometry(route(graph))["coordinates"] == [[7, 50], [7.01, 50]]


@pytest.mark.parametrize("line", [Shape(), Shape.wkt])
def test_geojson_follows_the_street_that_was_taken(line):
    graph = path((7, 50), (7.01, 50), kind=nx.MultiGraph)
    graph.add_edge(0, 1, geometry=line)
    bend = [[7, 50], [7.005, 50.002], [7.01, 50]]
    assert geometry(route(graph, costs=[2, 1]))["coordinates"] == bend
    assert geometry(route(graph, 1, 0, costs=[2, 1]))["coordinates"] == bend[::-1]
    assert geometry(route(graph, costs=[1, 2]))["coordinates"] == bend[::2]


@pytest.mark.parametrize(
    ("points", "parts"),
    [
        ([(179, 0), (-177, 4), (-176, 4)], [[[179, 0], [180, 1]], [[-180, 1], [-177, 4], [-176, 4]]]),
        (
            [(-179, 0), (179, 2), (-179, 4)],
            [[[-179, 0], [-180, 1]], [[180, 1], [179, 2], [180, 3]], [[-180, 3], [-179, 4]]],
        ),
        ([(179, 0), (180, 1), (-179, 2)], [[[179, 0], [180, 1]], [[-180, 1], [-179, 2]]]),
    ],
)
def test_geojson_is_cut_at_180_degrees(points, parts):
    assert geometry(route(path(*points))) == {"type": "MultiLineString", "coordinates": parts}


def test_rows_without_a_line():
    network = Network.from_graph(path((7, 50), (None, None)))
    features = feature_collection(Routes.from_lists(network, [1, 0], [None, []]), [{"row": 0}, {"row": 1}])[
        "features"
    ]
    assert [feature["geometry"] for feature in features] == [None, {"type": "Point", "coordinates": [7, 50]}]
    assert features[1]["properties"] == {"row": 1}
    with pytest.raises(InputError, match="node 1 has none"):
        geometry(Routes.from_lists(network, 0, [[0]]))


def test_a_route_in_a_city_fills_the_plot_and_shows_its_time():
    graph = path(*((7 + n / 100, 50) for n in range(500)))
    graph.edges[0, 1]["geometry"] = Shape()
    figure = plot_routes(graph, [[0, 1, 2], None, [0, 1, 2]], eta=[1250.4, None, 1310])
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    [axes] = figure.axes
    left, right = axes.get_xlim()
    assert left < 7 and 7.02 < right < left + 0.04
    assert axes.collections[1].get_segments()[0].tolist() == [[7, 50], [7.005, 50.002], [7.01, 50]]
    assert [text.get_text() for text in axes.texts] == ["from 0", "to 2\neta 1,250 to 1,310"]
    ranged = plot_routes(graph, [[0, 1, 2]], eta=[(230.2, 208, 257)])
    assert ranged.axes[0].texts[1].get_text() == "to 2\neta 230 (208 to 257)"
    assert figure.legends[0].get_title().get_text() == ""
    with pytest.raises(InputError, match="each of the 1 routes"):
        plot_routes(graph, [[0, 1]], eta=[1, 2])


def test_a_few_trips_get_a_colour_and_a_time_each_and_no_lone_static_route():
    graph, routes = path(*((7 + n / 100, 50) for n in range(100))), [[0, 1, 2], [1, 2]]
    figure = plot_routes(graph, routes, routes, eta=[(20, 15, 30), (10, 7, 16)])
    legend = [text.get_text() for text in figure.legends[0].get_texts()]
    assert legend == ["● 0 to ■ 2: eta 20 (15 to 30)", "● 1 to ■ 2: eta 10 (7 to 16)"]
    first, second = figure.axes[0].collections[1:]
    assert (first.get_color() != second.get_color()).any() and not figure.axes[0].texts


def test_a_plot_across_180_degrees_is_not_drawn_round_the_world():
    assert np.ptp(plot_routes(path((179.9, -17), (-179.9, -17)), [[0, 1]]).axes[0].get_xlim()) < 1


def test_an_invented_layout_says_so():
    assert "invented" in plot_routes(nx.path_graph(4), [[0, 1]]).legends[0].get_title().get_text()


def test_a_saved_model_keeps_the_streets_geometry(tmp_path):
    graph = path((7, 50), (7.01, 50), geometry=Shape())
    PathGrid(graph, 0, 1).fit(np.arange(20.0)[:, None], np.ones((20, 1))).save(tmp_path / "model.ssp")
    loaded = load(tmp_path / "model.ssp")
    assert geometry(route(loaded.graph))["coordinates"] == [[7, 50], [7.005, 50.002], [7.01, 50]]
