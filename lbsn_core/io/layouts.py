"""Header spellings of each column. To recognise another, add it to `ROLES`."""

from lbsn_core.data.schema import TableKind


def _split(words: str) -> list[str]:
    return words.split()


def _expand_codes(nouns: list[str]) -> list[str]:
    suffixes = _split("id no nr num nummer number code key ref uuid reference")
    return [noun + suffix for noun in nouns for suffix in suffixes] + [
        f"id{noun}" for noun in nouns
    ]


def _expand_ids(nouns: list[str]) -> list[str]:
    """Return id spellings in descending priority: "customerid", "customer", "customername"."""
    return [*_expand_codes(nouns), *nouns, *(f"{noun}name" for noun in nouns)]


_USER_NOUNS = _split(
    "user customer member client loyaltycard loyalty card cardholder guest visitor shopper patron "
    "person account cust reviewer membership kunde kunden benutzer nutzer cliente usuario "
    "utilisateur loyaltymember rewardsmember customercard membercard membershipcard shoppercard "
    "rewardscard clubcard patient student subscriber buyer diner attendee passenger "
    "household hshd"
)
VENUE_NOUNS = _split(
    "venue poi place business store shop branch outlet restaurant merchant spot site location loc "
    "filiale filial geschaft tienda lugar magasin lieu storelocation poslocation "
    "shoplocation branchlocation cafe gym studio salon hotel cinema clinic"
)
_USER = ["uid", *_expand_ids(_USER_NOUNS)]
_VENUE_CODES = ["vid", "lid", *_expand_codes(VENUE_NOUNS), "geoid"]
# RecBole's name for a venue. In a shop's export it is a product.
ITEM_NAMES = _split("itemid item")
_VENUE = [
    *_VENUE_CODES,
    *(noun + suffix for noun in VENUE_NOUNS for suffix in ("", "name")),
    "pid",
    *ITEM_NAMES,
]
_EMAIL = ["email", "emailaddress", *(f"{noun}email" for noun in _USER_NOUNS)]
_CONTACT = ["contact", *_EMAIL, *_split("contactemail mail phone phonenumber mobile handle")]
_FULL_NAME = ["fullname", "displayname", *(f"{noun}name" for noun in _USER_NOUNS)]
_OWNER = f"({'|'.join(_USER_NOUNS)}|contact|billing|primary|home|work|personal)*"
PHONE_PATTERN = "phone|mobil|cell|tel(e|$|n)|sms|whatsapp|handy|movil"
# Normalised headers of a person's details, which a check-ins file may supply.
CONTACT_PATTERN = (
    f"{_OWNER}(e?mail|courriel|correo(electronico)?|(tele|cell|mobile)?phone|mobile?|cell|tel"
    r"|telefono?|sms|whatsapp|handy|movil)(add?ress?e?|number|nummer|num|no|nr)?\d?"
)
NAME_PATTERN = (
    f"{_OWNER}((first|last|given|family|middle|fore|sur|full|vor|nach)name|prenom|nom|nombre"
    f"|apellidos?)|({'|'.join(_USER_NOUNS)})name"
)
# Venue columns, which both venues files and check-ins files may supply.
_VENUE_DETAILS = {
    "name": [*(f"{noun}name" for noun in VENUE_NOUNS), "name", "itemname", "title", *VENUE_NOUNS],
    "category": [
        *(noun + suffix for suffix in ("categoryname", "category", "type") for noun in VENUE_NOUNS),
        *(
            noun + name
            for noun in ("venue", "place", "")
            for name in _split("categoriesname categoriestitle primarycategoryname primarycategory")
        ),
        *_split("venuecategories placecategories"),
        *_split("categoryname category categories catname poicatname spotcateg cat kategorie"),
        *_split("categoria categorie cuisine type venuecategoryid categoryid catid poicatid"),
    ],
    "lat": [
        prefix + name
        for prefix in ("", *VENUE_NOUNS, "geo", "gps")
        for name in _split("lat latitude latdeg latitudedeg breitengrad breite latitud")
    ],
    "lon": [
        prefix + name
        for prefix in ("", *VENUE_NOUNS, "geo", "gps")
        for name in _split("lon lng long longitude londeg longitudedeg langengrad lange longitud")
    ],
    "point": [
        prefix + name
        for prefix in ("", *VENUE_NOUNS, "geo", "gps")
        for name in _split(
            "point geometry geom thegeom wkt wkbgeometry coordinates coords coordinate latlng "
            "latlon latlong lonlat lnglat longlat location position geo gps"
        )
    ],
}
# A JSON key whose last component names its role.
NESTED_VENUE_KEY = r"(?!user|home|created).+\.(lat|latitude|lng|lon|long|longitude|coordinates)"
RECEIPT_NOUNS = _split(
    "receipt basket order invoice ticket transaction txn trx trans tran bon beleg kassenbon "
    "rechnung bestell bestellung commande pedido recibo factura bill check cart sale purchase "
    "docket slip checkout tab"
)
# Without other signs of a till, these may be a sequence number, a season ticket or a measure.
AMBIGUOUS_RECEIPT_PATTERN = (
    "order|trans?|bill|check|sale|purchase|checkout|tab|(ticket|visit|doc).*"
)
# Without a "#", these are more often a flag, a count or an amount than an id.
NON_RECEIPT_PATTERN = "sale|purchase|checkout|tab|cart|(?!trans$).*s"
# The price of one item, which the quantity multiplies.
UNIT_PRICE_NAMES = _split(
    "unitprice priceperunit priceeach itemprice lineitemprice productprice price einzelpreis preis "
    "prix precio"
)
AMBIGUOUS_AMOUNT_NAMES = _split("price preis prix precio value cost paid")
_LINE_AMOUNTS = _split(
    "netsales netamount salesvalue salesamount saleamount salevalue linetotal lineamount "
    "linevalue netprice itemamount lineitemtotal itemtotal extendedprice amount amountspent "
    "amountpaid spend spent"
)
# The total of a receipt, which an export may repeat on each of its lines.
RECEIPT_TOTAL_NAMES = [
    noun + word
    for noun in _split("receipt basket order invoice ticket transaction bill check grand")
    for word in ("total", "amount", "value")
]
_AMOUNT = [
    name + currency
    for name in (
        *_LINE_AMOUNTS,
        *RECEIPT_TOTAL_NAMES,
        *_split("total totalamount totalprice totalsales totalcollected totalpaid totalcost"),
        *_split("totalvalue totalnet netrevenue netvalue nettotal"),
        *_split("purchaseamount purchasevalue paymentamount grosssales grossamount"),
        *_split("sales revenue subtotal amt betrag umsatz summe gesamt montant importe"),
        *UNIT_PRICE_NAMES,
        "value",
        "cost",
    )
    for currency in ("", *_split("usd eur gbp cad aud chf jpy inr"))
]
# RecBole's names for the number of check-ins that it merged into a row.
MERGED_COUNT_NAMES = _split("numrepeat clicktimes repeattimes")
# Patterns of the normalised headers that state a tie's direction, and of the follower's header.
DIRECTED_PATTERN = "follow|^fans?(id)?$|trust[eo]|subscribedto|^(channel|creator)(id)?$"
FOLLOWER_PATTERN = "follower(?!of)|followedby|^fans?(id)?$|trust[eo]r|^subscriber"
_TIME = [
    *(
        event + word
        for event in ("utc", "checkin", "visit", "transaction", "purchase", "order", "", "local")
        for word in _split("timestamp datetime dateandtime time date timeutc")
    ),
    *_split("visitedat checkedinat checkinat purchasedat createdat created when ts day epoch"),
    *_split("unixtime datum zeit zeitpunkt zeitstempel fecha"),
]

# The header spellings of each column in `schema.COLUMNS`, in descending priority and normalised to
# lower-case letters and digits. Each list includes the column's own name, which exports use.
# Roles claim a file's columns in this order.
ROLES: dict[TableKind, dict[str, list[str]]] = {
    "checkins": {
        "user": [*_USER, *_EMAIL, "entityid"],
        "venue": _VENUE,
        "time": _TIME,
        "clock": [*_split("clock timeofday uhrzeit hora heure"), *_TIME],
        "utc_offset": _split(
            "utcoffset timezoneoffset tzoffset offset timezoneoffsetinminutes offsetminutes "
            "utcoffsetminutes timezone tz"
        ),
        "time_zone": [
            prefix + name
            for prefix in ("", "local", "iana", *VENUE_NOUNS)
            for name in _split("timezone timezonename timezoneid tz tzname tzid zeitzone")
        ]
        + ["zonename", "zone"],
        "receipt": [
            *_expand_codes(RECEIPT_NOUNS),
            *RECEIPT_NOUNS,
            "name",
        ],
        "amount": _AMOUNT,
        "quantity": _split("quantity qty lineitemquantity units menge quantite cantidad"),
        "refund": _split(
            "refund isrefund isreturn refunded isrefunded "
            "eventtype transactiontype receipttype saletype type"
        ),
        "void": [
            *_split("void voided isvoid isvoided cancelled canceled iscancelled iscanceled"),
            *_split("financialstatus transactionstatus orderstatus paymentstatus salestatus"),
            *_split("receiptstatus status cancelledat canceledat voidedat voiddate"),
        ],
        "count": [
            *MERGED_COUNT_NAMES,
            *_split("count visitcount checkincount numvisits numcheckins nvisits ncheckins"),
            *_split("numberofvisits numberofcheckins visits checkins frequency freq"),
        ],
        "held_out": ["heldout"],
        **_VENUE_DETAILS,
        "user_name": [*_FULL_NAME, "name", "billingname", *_split("customer member client guest")],
        "contact": _CONTACT,
        "consent": ["consent"],
        "opt_out": ["optout"],
    },
    "friends": {
        "user": [
            *_expand_ids(
                _split("follower followeruser followedby fan source from src fromuser fromnode")
            ),
            *_expand_ids(_split("trustor truster")),
            *(name + end for end in "1a" for name in (*_USER, "id", "node", "friend")),
            *_split("user1id u1 firstuser firstuserid"),
            *_USER,
            *_split("followingid following followinguserid followinguser"),
        ],
        "friend": [
            *_expand_ids(
                _split("friend followee followed following follows target to dst touser tonode")
            ),
            *_expand_ids(_split("followeeuser followeduser followinguser influencer")),
            *_expand_ids(_split("trustee leader subscribedto isfollowing")),
            *(name + end for end in "2b" for name in (*_USER, "id", "node", "friend")),
            *_split("user2id u2 fid frienduserid seconduser seconduserid"),
            *_USER,
        ],
        "friend_list": _split(
            "friends friendids friendlist followees followeeids followings followers followerids"
        ),
    },
    "venues": {"venue": [*_VENUE_CODES, "id", *_VENUE], **_VENUE_DETAILS},
    "users": {
        "user": ["uid", *_expand_codes(_USER_NOUNS), "id", *_USER, *_EMAIL, "usrid"],
        "name": ["name", *_FULL_NAME],
        "contact": _CONTACT,
        "cost": _split("cost fee price rate recruitmentcost costperpost kosten"),
        "consent": ["consent"],
        "opt_out": ["optout"],
    },
}
_AMOUNT_WORD = (
    "net|gross|total|line|item|sales?|purchase|order|transaction|amount|amt|value|spen[td]|paid"
    "|revenue|turnover|gesamt|brutto|netto|preis|betrag|umsatz"
)
# Further spellings, which rank after those in `ROLES`.
ROLE_PATTERNS: dict[TableKind, dict[str, str]] = {
    "checkins": {
        "utc_offset": "((utc|gmt|tz|timezone)offset(in)?|offset(in)?)(min|h|sec)[a-z]*|gmtoffset",
        "time_zone": "(?!user|home|customer).*(timezone|zonahoraria|fuseauhoraire).*|tz.*",
        "receipt": f"(pos|sales?|till|(numero|num|no|nr)(de)?)?({'|'.join(RECEIPT_NOUNS)})s?"
        "(id|no|nr|num|number|guid|name|ref|code|token)?|(payment|document|doc|visit)(id|no|number)",
        "amount": f"(?=.*(total|amount|sales|spen|paid|revenue|turnover|preis|betrag))"
        f"({_AMOUNT_WORD})+((inc|ex)[a-z]*(vat|tax|gst)|(in)?(cents|pence))?",
    },
    "friends": {"user": "follower(?!s|of|count).+", "friend": "followe[ed](?!s|by|at|count).+"},
}
# A date column whose name contains one of these is not the time of a check-in.
UNRELATED_DATE_WORDS = _split(
    "birth born dob since join signup regist enrol expir opened updated modified export"
)
# Likewise for a column of hours and minutes.
UNRELATED_CLOCK_WORDS = [
    *UNRELATED_DATE_WORDS,
    *_split("duration dwell wait spent length stay open clos offset zone"),
]
# In check-ins, these columns may describe the customer or the purchase instead of the venue.
AMBIGUOUS_NAMES = _split("name title type itemname")
# If check-ins have one of these columns, their category may describe the purchase.
PRODUCT_NAMES = [
    *_expand_ids(_split("item product article artikel lineitem menuitem")),
    *_split("sku upc ean barcode stockcode itemdescription productdescription"),
]
PURCHASE_NAMES = [*PRODUCT_NAMES, *ROLES["checkins"]["quantity"]]
# If constant, these columns identify the exporting company.
COMPANY_NAMES = _expand_ids(_split("merchant business account"))
